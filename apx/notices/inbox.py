"""Making a notice, and saying where each one stands. Nothing here sends."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo

from apx.errors import ApxError
from apx.ledger import notices, routines
from apx.ledger.notices import Kind, Notice, State
from apx.system.clock import DAY, friendly
from apx.system.output import clip
from apx.workspace import Workspace

__all__ = ["Draft", "Kind", "Notice", "State", "counts", "delivery", "delivery_of", "find", "record", "resend"]

LARGEST = 256 * 1024
LONGEST_PARKED = DAY
# A team update is a notice too, and must have room for any that it tells.
_LARGEST_PARKED = 32_000


@dataclass(frozen=True)
class Draft:
    text: str
    kind: Kind
    routine_key: int | None = None
    run_id: int | None = None
    channel: str | None = None
    markdown: bool = False
    parkable: bool = False
    """It comes from an agent other than Home's, so a team update may tell it."""


def record(workspace: Workspace, draft: Draft, now: float) -> int:
    """It joins the caller's transaction. Nudge afterwards, to have it delivered."""
    ledger = workspace.ledger
    may_park = draft.parkable and draft.kind == Kind.ORDINARY and len(draft.text) <= _LARGEST_PARKED
    return notices.add(
        ledger,
        clip(workspace.mask()(draft.text), LARGEST),
        draft.kind,
        State.PARKED if may_park and routines.has_team_to_come(ledger, now) else first_state(workspace),
        routine_key=draft.routine_key,
        run_id=draft.run_id,
        channel=draft.channel,
        markdown=draft.markdown,
        now=now,
    )


def first_state(workspace: Workspace) -> State:
    return State.PENDING if workspace.config.channels else State.INBOX


def find(workspace: Workspace, notice_id: int) -> Notice:
    if notice := notices.get(workspace.ledger, notice_id):
        return notice
    raise ApxError(f"There is no notice {notice_id}. `apx inbox` lists them.")


def resend(workspace: Workspace, notice_ids: Iterable[int]) -> None:
    """Have these go at once, whatever their state and the budget. If any cannot, none does."""
    if not workspace.config.channels:
        raise ApxError(f"There is no channel to send to. Add one under `channels` in {workspace.home.config_file}.")
    with workspace.ledger.transaction():
        for notice_id in notice_ids:
            if not notices.send_again(workspace.ledger, find(workspace, notice_id).id):
                raise ApxError(f"Notice {notice_id} is on its way already.")
    workspace.nudge()


def counts(workspace: Workspace) -> dict[str, int]:
    """By state, leaving out the states that no notice is in."""
    return notices.counts(workspace.ledger)


def delivery_of(workspace: Workspace, run_ids: Iterable[int]) -> dict[int, str]:
    """Where each run's notice stands, by the run's id."""
    found, zone = notices.of_runs(workspace.ledger, run_ids), workspace.zone
    return {notice.run_id: delivery(notice, zone) for notice in found if notice.run_id}


def delivery(notice: Notice, zone: tzinfo) -> str:
    """Its state in words, with why it waits and until when."""
    words = notice.state
    if notice.state == State.PARKED:
        words += f" for the next team update, until {friendly(notice.made + LONGEST_PARKED, zone)} at most"
    elif notice.until:
        words += f"{' until' if notice.state == State.HELD else ', next try'} {friendly(notice.until, zone)}"
    if notice.told_by:
        words += ", in a team update"
    return f"{words} ({notice.reason})" if notice.reason else words
