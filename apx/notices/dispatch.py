"""Delivery's two visits to the ledger: claiming what may go now, and recording how it went."""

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
_STATES = {None: State.SENT, Trouble.REFUSED: State.FAILED, Trouble.UNSURE: State.UNKNOWN}


@dataclass(frozen=True)
class Claim:
    """A message that this process alone may send."""

    message_id: int
    channel: str
    contents: Contents | None = None
    rest: str | None = None
    """In place of contents, when it was cut short before."""

    def pieces(self) -> list[Formatted]:
        return [compose(self.contents)] if self.contents else formatted.load(self.rest or "[]")


class Claimed(NamedTuple):
    claims: list[Claim]
    look_again: float | None


def claim(workspace: Workspace, owner: str, now: float, *, gather: bool = True) -> Claimed:
    """Claims what may go now, and writes on the rest why it waits. It takes the write lock only if it must.

    Without `gather`, no notice waits for runs that are still going.
    """
    ledger = workspace.ledger
    result, _ = _sort(workspace, now, gather)
    if not (result.going or result.resuming or _news(result)):
        return Claimed([], min(result.moments, default=None))
    with ledger.transaction(durable=bool(result.going or result.resuming)):
        result, spent = _sort(workspace, now, gather)
        messages.explain(ledger, _news(result))
        interruption = spent.under_way or messages.new_interruption(ledger)
        claims = [
            _claim_new(workspace, channel, going, interruption, spent.used, owner, now)
            for channel, going in result.going.items()
        ]
        for channel, message_id in result.resuming.items():
            claims.append(Claim(message_id, channel, rest=messages.claim_rest(ledger, message_id, channel, owner)))
    return Claimed(claims, min(result.moments, default=None))


def settle(workspace: Workspace, claimed: Claim, attempt: Attempt, now: float) -> None:
    ledger = workspace.ledger
    with ledger.transaction():
        if attempt.trouble == Trouble.PASSING:
            rest = formatted.dump(attempt.rest) if attempt.parts_sent else claimed.rest
            until = _note_outage(workspace, claimed.channel, attempt, now)
            messages.put_off(ledger, claimed.message_id, rest, attempt.reason, until)
            return
        reached = bool(attempt.parts_sent) or attempt.trouble != Trouble.REFUSED
        messages.end(ledger, claimed.message_id, _STATES[attempt.trouble], attempt.reason, reached=reached, now=now)
        if attempt.trouble:
            messages.note_outage(ledger, Outage(claimed.channel, 0, now, 0, False, str(attempt.reason)))
        else:
            messages.clear_outage(ledger, claimed.channel)
        _tell_of_refusal(workspace, claimed.channel, attempt, now)


def _sort(workspace: Workspace, now: float, gather: bool) -> tuple[Sorted, Spent]:
    ledger = workspace.ledger
    waiting, open_messages = messages.waiting(ledger), messages.open_ones(ledger)
    if not waiting and not open_messages:
        return Sorted(), Spent()
    spent, outages = spending.spent(workspace, now), messages.outages(ledger)
    running = messages.running(ledger) if gather else []
    return sort(Situation(workspace.config, waiting, open_messages, outages, running, spent), now), spent


def _news(result: Sorted) -> list[tuple[State, str, float | None, str]]:
    return [(*wait, one.ids) for one, wait in result.waits.items() if wait != (one.state, one.reason, one.until)]


def _claim_new(
    workspace: Workspace, channel: str, going: Sequence[Waiting], interruption: int, used: int, owner: str, now: float
) -> Claim:
    ledger, config = workspace.ledger, workspace.config
    riders = [rider for rider, named in messages.riders(ledger).items() if destination(config, named) == channel]
    ids = [*(notice_id for alike in going for notice_id in json.loads(alike.ids)), *riders]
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
    cap = config.budget.daily_cap if ordinary and used + 1 == config.budget.daily_cap else None
    return Claim(message_id, channel, Contents(notices.by_ids(ledger, ids), channel, config.zone, cap))


def _note_outage(workspace: Workspace, channel: str, attempt: Attempt, now: float) -> float | None:
    """When to try again."""
    if not attempt.reason:
        return None
    earlier = messages.outages(workspace.ledger).get(channel)
    failures = earlier.failures if earlier and not attempt.parts_sent else 0
    backoff = min(FIRST_BACKOFF * 2 ** min(failures, 16), LONGEST_BACKOFF)
    wait = min(attempt.retry_after or backoff, LONGEST_RETRY_AFTER)
    outage = Outage(channel, failures + 1, now, wait, bool(attempt.retry_after), attempt.reason)
    messages.note_outage(workspace.ledger, outage)
    return now + wait


def _tell_of_refusal(workspace: Workspace, channel: str, attempt: Attempt, now: float) -> None:
    """The default channel can say that another is broken. Of its own trouble, only `apx status` can."""
    key = f"channel:{channel}"
    if attempt.trouble is None:
        conditions.clear(workspace.ledger, key)
    elif attempt.trouble == Trouble.REFUSED and channel != workspace.config.default_channel:
        text = f"The channel `{channel}` refuses messages ({attempt.reason}). They are kept in `apx inbox`."
        conditions.note(workspace.ledger, key, text, now)
