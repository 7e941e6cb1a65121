"""The ledger's side of delivery: claiming what may be sent now, and recording how each send went."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from apx.ledger import conditions, messages, notices
from apx.ledger.messages import Outage, Waiting
from apx.ledger.notices import Kind, State
from apx.notices import formatted, spending
from apx.notices.budget import Spent
from apx.notices.channels.transport import Trouble
from apx.notices.composing import Contents, compose
from apx.notices.formatted import Formatted
from apx.notices.sending import Attempt
from apx.notices.sorting import URGENT, Situation, Sorted, destination, sort
from apx.system.clock import DAY, MINUTE
from apx.workspace import Workspace

FIRST_BACKOFF = 5
LONGEST_BACKOFF = 5 * MINUTE
LONGEST_RETRY_AFTER = DAY
_FINAL_STATES = {None: State.SENT, Trouble.REFUSED: State.FAILED, Trouble.UNSURE: State.UNKNOWN}


@dataclass(frozen=True)
class Claim:
    """A message that this process alone may send."""

    message_id: int
    channel: str
    contents: Contents | None = None
    rest: str | None = None
    """The unsent parts, as JSON. It replaces `contents` when an earlier send was cut short."""

    def pieces(self) -> list[Formatted]:
        if self.contents:
            return [compose(self.contents)]
        return formatted.load(self.rest or "[]")


class Claimed(NamedTuple):
    claims: list[Claim]
    look_again: float | None


def claim(workspace: Workspace, owner: str, now: float, *, gather: bool = True) -> Claimed:
    """Claim the messages that may be sent now, and record why the other notices wait.

    The write lock is taken only if there is something to write. Without `gather`, no notice waits for runs that are
    still going.
    """
    ledger = workspace.ledger
    result, _ = _load_and_decide(workspace, now, gather)
    has_sends = bool(result.going or result.resuming)
    if not has_sends and not _changed_waits(result):
        return Claimed([], min(result.moments, default=None))
    with ledger.transaction(durable=has_sends):
        result, spent = _load_and_decide(workspace, now, gather)
        messages.explain(ledger, _changed_waits(result))
        interruption = spent.under_way or messages.new_interruption(ledger)
        claims = [
            _claim_new(workspace, channel, going, interruption, spent.used, owner, now)
            for channel, going in result.going.items()
        ]
        for channel, message_id in result.resuming.items():
            rest = messages.claim_rest(ledger, message_id, channel, owner)
            claims.append(Claim(message_id, channel, rest=rest))
    return Claimed(claims, min(result.moments, default=None))


def settle(workspace: Workspace, claimed: Claim, attempt: Attempt, now: float) -> None:
    """Record how a send ended. After a transient failure, the message is deferred."""
    ledger = workspace.ledger
    with ledger.transaction():
        if attempt.trouble == Trouble.PASSING:
            rest = formatted.dump(attempt.rest) if attempt.parts_sent else claimed.rest
            until = _back_off(workspace, claimed.channel, attempt, now)
            messages.put_off(ledger, claimed.message_id, rest, attempt.reason, until)
            return
        reached = bool(attempt.parts_sent) or attempt.trouble != Trouble.REFUSED
        messages.end(
            ledger, claimed.message_id, _FINAL_STATES[attempt.trouble], attempt.reason, reached=reached, now=now
        )
        if attempt.trouble:
            messages.note_outage(ledger, Outage(claimed.channel, 0, now, 0, False, str(attempt.reason)))
        else:
            messages.clear_outage(ledger, claimed.channel)
        _update_channel_alert(workspace, claimed.channel, attempt, now)


def _load_and_decide(workspace: Workspace, now: float, gather: bool) -> tuple[Sorted, Spent]:
    ledger = workspace.ledger
    waiting, open_messages = messages.waiting(ledger), messages.open_ones(ledger)
    if not waiting and not open_messages:
        return Sorted(), Spent()
    spent, outages = spending.spent(workspace, now), messages.outages(ledger)
    running = messages.running(ledger) if gather else []
    return sort(Situation(workspace.config, waiting, open_messages, outages, running, spent), now), spent


def _changed_waits(result: Sorted) -> list[tuple[State, str, float | None, str]]:
    """Return the waits that differ from what the ledger has, each with the ids of its notices."""
    changed = []
    for group, wait in result.waits.items():
        if wait != (group.state, group.reason, group.until):
            changed.append((wait.state, wait.reason, wait.until, group.ids))
    return changed


def _claim_new(
    workspace: Workspace, channel: str, going: Sequence[Waiting], interruption: int, used: int, owner: str, now: float
) -> Claim:
    ledger, config = workspace.ledger, workspace.config
    ids: list[int] = []
    for group in going:
        ids.extend(json.loads(group.ids))
    for notice_id, named_channel in messages.riders(ledger).items():
        if destination(config, named_channel) == channel:
            ids.append(notice_id)
    ordinary = [notice for notice in going if notice.kind == Kind.ORDINARY]
    message_id = messages.claim(
        ledger,
        channel,
        ids,
        interruption=interruption if ordinary else None,
        routine_keys={notice.routine_key for notice in ordinary if notice.routine_key},
        urgent=any(notice.kind in URGENT for notice in going),
        owner=owner,
        now=now,
    )
    cap = None
    if ordinary and used + 1 == config.budget.daily_cap:
        cap = config.budget.daily_cap
    return Claim(message_id, channel, Contents(notices.by_ids(ledger, ids), channel, config.zone, cap))


def _back_off(workspace: Workspace, channel: str, attempt: Attempt, now: float) -> float | None:
    """Record a transient failure of the channel, and return when to try again."""
    if not attempt.reason:
        return None
    earlier = messages.outages(workspace.ledger).get(channel)
    failures = 0
    if earlier and not attempt.parts_sent:
        failures = earlier.failures
    backoff = min(FIRST_BACKOFF * 2 ** min(failures, 16), LONGEST_BACKOFF)
    wait = min(attempt.retry_after or backoff, LONGEST_RETRY_AFTER)
    outage = Outage(channel, failures + 1, now, wait, bool(attempt.retry_after), attempt.reason)
    messages.note_outage(workspace.ledger, outage)
    return now + wait


def _update_channel_alert(workspace: Workspace, channel: str, attempt: Attempt, now: float) -> None:
    """Raise an alert when a channel refuses a message, and clear it when one gets through.

    Alerts go to the default channel, so only `apx status` can report that channel's own failures.
    """
    key = f"channel:{channel}"
    if attempt.trouble is None:
        conditions.clear(workspace.ledger, key)
    elif attempt.trouble == Trouble.REFUSED and channel != workspace.config.default_channel:
        text = f"The channel `{channel}` refuses messages ({attempt.reason}). They are kept in `apx inbox`."
        conditions.note(workspace.ledger, key, text, now)
