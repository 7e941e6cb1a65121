"""Recording notices, and describing their delivery status. Nothing here sends."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo

from apx.errors import ApxError
from apx.ledger import notices, routines
from apx.ledger.notices import PROPOSAL_MARK, Kind, Notice, Role, State
from apx.ledger.routines import AppliedRoutine
from apx.system.clock import DAY, format_time
from apx.workspace import Workspace

MAX_NOTICE_SIZE = 256 * 1024
MAX_PARKED_TIME = DAY
# A team update is a notice too, and must have room for any notice that it includes.
_MAX_PARKED_LENGTH = 32_000


@dataclass(frozen=True)
class NewNotice:
    text: str
    kind: Kind
    routine_key: int | None = None
    run_id: int | None = None
    channel: str | None = None
    markdown: bool = False
    parkable: bool = False
    """Whether a team update may include it, which holds for notices from agents other than Home's."""
    role: Role | None = None
    keeps_lock: bool = False
    """Whether it is apx's own account of a proposal or a press, which no other text may pass for."""


def record(workspace: Workspace, draft: NewNotice, now: float) -> int:
    """Record a notice in the caller's transaction, and return its id. Wake the daemon afterwards to deliver it."""
    from apx.notices.exact_text import without_locks
    from apx.system.output import clip

    ledger = workspace.ledger
    may_park = draft.parkable and draft.kind == Kind.ORDINARY and len(draft.text) <= _MAX_PARKED_LENGTH
    should_park = may_park and routines.has_upcoming_team_run(ledger, now)
    state = State.PARKED if should_park else initial_state(workspace)
    text = workspace.redactor()(draft.text)
    if draft.markdown:
        text = without_locks(text)
    elif not draft.keeps_lock:
        text = text.replace(PROPOSAL_MARK, "•")
    return notices.add(
        ledger,
        clip(text, MAX_NOTICE_SIZE),
        draft.kind,
        state,
        routine_key=draft.routine_key,
        run_id=draft.run_id,
        channel=draft.channel,
        markdown=draft.markdown,
        role=draft.role,
        now=now,
    )


def record_alert(workspace: Workspace, text: str, now: float) -> int:
    """Record an alert for the default channel, and return its id."""
    return record(workspace, NewNotice(text, Kind.ALERT), now)


def record_routine_alert(workspace: Workspace, routine: AppliedRoutine, text: str, now: float) -> int:
    """Record an alert for a routine's own channel, and return its id. `text` follows the routine's address."""
    channel = json.loads(routine.spec).get("channel")
    return record(workspace, NewNotice(f"{routine.address} {text}", Kind.ALERT, routine.key, channel=channel), now)


def record_chat_response(
    workspace: Workspace, chat: str, text: str, now: float, routine_key: int | None = None
) -> None:
    """Record apx's own response to what the owner did in the channel `chat`. It goes at once, outside the budget."""
    record(workspace, NewNotice(text, Kind.REQUESTED, routine_key, channel=chat, role=Role.RESPONSE), now)


def initial_state(workspace: Workspace) -> State:
    return State.PENDING if workspace.config.channels else State.INBOX


def find(workspace: Workspace, notice_id: int) -> Notice:
    notice = notices.get(workspace.ledger, notice_id)
    if notice:
        return notice
    raise ApxError(f"There is no notice {notice_id}. `apx inbox` lists them.")


def resend(workspace: Workspace, notice_ids: Iterable[int], shown: str | None = None) -> None:
    """Queue these notices to go at once, whatever the budget. If any cannot be queued, none is.

    `shown` is the state in which the owner saw them. A notice that has left it since is refused.
    """
    if not workspace.config.channels:
        raise ApxError(f"There is no channel to send to. Add one under `channels` in {workspace.home.config_file}.")
    with workspace.ledger.transaction():
        for notice_id in notice_ids:
            notice = find(workspace, notice_id)
            if shown and notice.state != shown:
                if notice.state == State.SENT:
                    raise ApxError(f"Already sent: notice {notice_id} has gone in the meantime.")
                raise ApxError(f"Notice {notice_id} is now {describe_delivery(notice, workspace.zone)}.")
            if not notices.send_again(workspace.ledger, notice_id):
                raise ApxError(f"Notice {notice_id} is on its way already.")


def describe_resend(workspace: Workspace, notice_id: int, now: float) -> str:
    """Say what will become of a notice that has just been queued by `resend`."""
    from apx.ledger import deliveries
    from apx.notices.policy import destination, is_backing_off

    channel = destination(workspace.config, find(workspace, notice_id).channel)
    outage = deliveries.outages(workspace.ledger).get(channel or "")
    if not outage:
        return "It is on its way."
    if outage.asked and is_backing_off(outage, now):
        return f"It goes at {format_time(outage.at + outage.wait, workspace.zone)}: the service asked apx to wait."
    return f"apx is trying it now. The last try on `{channel}` failed: {outage.reason}"


def describe_deliveries(workspace: Workspace, run_ids: Iterable[int]) -> dict[int, str]:
    """Describe the delivery status of each run's notice, by run id."""
    found = notices.of_runs(workspace.ledger, run_ids)
    zone = workspace.zone
    return {notice.run_id: describe_delivery(notice, zone) for notice in found if notice.run_id}


def describe_delivery(notice: Notice, zone: tzinfo) -> str:
    """Describe a notice's state, with why it waits and until when."""
    description = notice.state
    if notice.state == State.PARKED:
        description += f" for the next team update, until {format_time(notice.made + MAX_PARKED_TIME, zone)} at most"
    elif notice.until and notice.state == State.HELD:
        description += f" until {format_time(notice.until, zone)}"
    elif notice.until:
        description += f", next try {format_time(notice.until, zone)}"
    if notice.told_by:
        description += ", in a team update"
    if notice.reason:
        description += f" ({notice.reason})"
    return description
