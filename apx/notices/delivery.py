"""The ledger's side of delivery: claiming what may be sent now, and recording how each send went."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from apx.ledger import conditions, deliveries, notices
from apx.ledger.deliveries import Outage, WaitingGroup
from apx.ledger.notices import Kind, State
from apx.notices import budget_status
from apx.notices.budget import BudgetUsage
from apx.notices.channels.transport import Failure
from apx.notices.format import rich_text
from apx.notices.format.compose import Batch, compose
from apx.notices.format.rich_text import RichText
from apx.notices.policy import URGENT_KINDS, Decision, OutboxState, decide, destination
from apx.notices.sender import Attempt
from apx.system.clock import DAY, MINUTE
from apx.workspace import Workspace

FIRST_BACKOFF = 5
MAX_BACKOFF = 5 * MINUTE
MAX_RETRY_AFTER = DAY
_FINAL_STATES = {None: State.SENT, Failure.PERMANENT: State.FAILED, Failure.UNKNOWN: State.UNKNOWN}


@dataclass(frozen=True)
class SendClaim:
    """A message that this process alone may send."""

    message_id: int
    channel: str
    batch: Batch | None = None
    rest: str | None = None
    """The unsent parts, as JSON. It replaces `contents` when an earlier send was cut short."""

    def pieces(self) -> list[RichText]:
        if self.batch:
            return [compose(self.batch)]
        return rich_text.load(self.rest or "[]")


class ClaimResult(NamedTuple):
    claims: list[SendClaim]
    wake_at: float | None


def claim_due(workspace: Workspace, owner: str, now: float, *, gather: bool = True) -> ClaimResult:
    """Claim the messages that may be sent now, and record why the other notices wait.

    The write lock is taken only if there is something to write. Without `gather`, no notice waits for runs that are
    still going.
    """
    ledger = workspace.ledger
    result, _ = _load_and_decide(workspace, now, gather)
    has_sends = bool(result.to_send or result.to_resume)
    if not has_sends and not _changed_waits(result):
        return ClaimResult([], min(result.wake_times, default=None))
    with ledger.transaction(durable=has_sends):
        result, spent = _load_and_decide(workspace, now, gather)
        deliveries.set_wait_reasons(ledger, _changed_waits(result))
        interruption = spent.in_flight or deliveries.new_interruption(ledger)
        claims = [
            _claim_new(workspace, channel, going, interruption, spent.used, owner, now)
            for channel, going in result.to_send.items()
        ]
        for channel, message_id in result.to_resume.items():
            rest = deliveries.claim_rest(ledger, message_id, channel, owner)
            claims.append(SendClaim(message_id, channel, rest=rest))
    return ClaimResult(claims, min(result.wake_times, default=None))


def record_attempt(workspace: Workspace, claimed: SendClaim, attempt: Attempt, now: float) -> None:
    """Record how a send ended. After a transient failure, the message is deferred."""
    ledger = workspace.ledger
    with ledger.transaction():
        if attempt.failure == Failure.TRANSIENT:
            rest = rich_text.dump(attempt.rest) if attempt.parts_sent else claimed.rest
            until = _back_off(workspace, claimed.channel, attempt, now)
            deliveries.defer(ledger, claimed.message_id, rest, attempt.reason, until)
            return
        reached = bool(attempt.parts_sent) or attempt.failure != Failure.PERMANENT
        deliveries.finish(
            ledger, claimed.message_id, _FINAL_STATES[attempt.failure], attempt.reason, reached=reached, now=now
        )
        if attempt.failure:
            deliveries.record_outage(ledger, Outage(claimed.channel, 0, now, 0, False, str(attempt.reason)))
        else:
            deliveries.clear_outage(ledger, claimed.channel)
        _update_channel_alert(workspace, claimed.channel, attempt, now)


def _load_and_decide(workspace: Workspace, now: float, gather: bool) -> tuple[Decision, BudgetUsage]:
    ledger = workspace.ledger
    waiting, open_messages = deliveries.waiting_groups(ledger), deliveries.open_messages(ledger)
    if not waiting and not open_messages:
        return Decision(), BudgetUsage()
    spent, outages = budget_status.load_usage(workspace, now), deliveries.outages(ledger)
    running = deliveries.active_runs(ledger) if gather else []
    return decide(OutboxState(workspace.config, waiting, open_messages, outages, running, spent), now), spent


def _changed_waits(result: Decision) -> list[tuple[State, str, float | None, str]]:
    """Return the waits that differ from what the ledger has, each with the ids of its notices."""
    changed = []
    for group, wait in result.waits.items():
        if wait != (group.state, group.reason, group.until):
            changed.append((wait.state, wait.reason, wait.until, group.ids))
    return changed


def _claim_new(
    workspace: Workspace,
    channel: str,
    going: Sequence[WaitingGroup],
    interruption: int,
    used: int,
    owner: str,
    now: float,
) -> SendClaim:
    ledger, config = workspace.ledger, workspace.config
    ids: list[int] = []
    for group in going:
        ids.extend(json.loads(group.ids))
    for notice_id, named_channel in deliveries.retry_with_next(ledger).items():
        if destination(config, named_channel) == channel:
            ids.append(notice_id)
    ordinary = [notice for notice in going if notice.kind == Kind.ORDINARY]
    message_id = deliveries.claim(
        ledger,
        channel,
        ids,
        interruption=interruption if ordinary else None,
        routine_keys={notice.routine_key for notice in ordinary if notice.routine_key},
        urgent=any(notice.kind in URGENT_KINDS for notice in going),
        owner=owner,
        now=now,
    )
    cap = None
    if ordinary and used + 1 == config.budget.daily_cap:
        cap = config.budget.daily_cap
    return SendClaim(message_id, channel, Batch(notices.by_ids(ledger, ids), channel, config.zone, cap))


def _back_off(workspace: Workspace, channel: str, attempt: Attempt, now: float) -> float | None:
    """Record a transient failure of the channel, and return when to try again."""
    if not attempt.reason:
        return None
    earlier = deliveries.outages(workspace.ledger).get(channel)
    failures = 0
    if earlier and not attempt.parts_sent:
        failures = earlier.failures
    backoff = min(FIRST_BACKOFF * 2 ** min(failures, 16), MAX_BACKOFF)
    wait = min(attempt.retry_after or backoff, MAX_RETRY_AFTER)
    outage = Outage(channel, failures + 1, now, wait, bool(attempt.retry_after), attempt.reason)
    deliveries.record_outage(workspace.ledger, outage)
    return now + wait


def _update_channel_alert(workspace: Workspace, channel: str, attempt: Attempt, now: float) -> None:
    """Raise an alert when a channel refuses a message, and clear it when one gets through.

    Alerts go to the default channel, so only `apx status` can report that channel's own failures.
    """
    key = f"channel:{channel}"
    if attempt.failure is None:
        conditions.clear(workspace.ledger, key)
    elif attempt.failure == Failure.PERMANENT and channel != workspace.config.default_channel:
        text = f"The channel `{channel}` refuses messages ({attempt.reason}). They are kept in `apx inbox`."
        conditions.record(workspace.ledger, key, text, now)
