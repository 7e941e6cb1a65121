"""Recording how each send went, and when to try again."""

import contextlib
import time

from apx.errors import LedgerError
from apx.ledger import chats, conditions, deliveries, retries
from apx.ledger.conditions import ConditionKind
from apx.ledger.deliveries import Outage
from apx.ledger.notices import State
from apx.notices.channels import hears_replies
from apx.notices.channels.transport import Failure
from apx.notices.delivery import SendClaim
from apx.notices.format import parts
from apx.notices.policy import MAX_RETRY_WAIT, destination
from apx.notices.sender import STOPPED_REASON, Attempt
from apx.system.backoff import backoff
from apx.system.clock import DAY, MINUTE
from apx.workspace import Workspace

FIRST_BACKOFF = 5
MAX_BACKOFF = 5 * MINUTE
# A refusal usually lasts until the owner mends something, and some services lock an account that keeps trying.
MAX_REFUSAL_BACKOFF = 15 * MINUTE
MAX_RETRY_AFTER = DAY
UNANSWERED_WAIT = 5 * MINUTE


def record_attempt(workspace: Workspace, claim: SendClaim, attempt: Attempt, now: float) -> None:
    """Record how a send ended. Whatever has not arrived gets a time at which to be tried again."""
    with workspace.ledger.transaction():
        _record_messages(workspace, claim, attempt, now)
        if attempt.failure is None:
            _record_success(workspace, claim, attempt, now)
        elif attempt.failure == Failure.TRANSIENT:
            _record_transient(workspace, claim, attempt, now)
        elif attempt.failure == Failure.PERMANENT:
            _record_refusal(workspace, claim, attempt, now)
        elif attempt.reason == STOPPED_REASON:
            record_interruption(workspace, claim.message_id, now)
        else:
            _record_no_answer(workspace, claim, attempt, now)


def record_progress(workspace: Workspace, claim: SendClaim, attempt: Attempt) -> None:
    """Record the parts that have gone, so that the owner can reply to one while the rest are being sent."""
    with contextlib.suppress(LedgerError):
        with workspace.ledger.bookkeeping():
            _record_messages(workspace, claim, attempt, time.time())
        attempt.notices_by_message.clear()


def record_interruption(workspace: Workspace, message_id: int, now: float) -> None:
    """Record that apx stopped in the middle of a message. Its notices are due again at once."""
    ids = deliveries.finish(workspace.ledger, message_id, State.UNKNOWN, STOPPED_REASON, reached=True, now=now)
    retries.schedule(workspace.ledger, ids, now)


def record_channel_works(workspace: Workspace, channel: str, now: float) -> None:
    """End a channel's outage, and make everything that failed there due."""
    ledger = workspace.ledger
    _end_outage(workspace, channel)
    conditions.clear(ledger, ConditionKind.DOUBT, channel)
    for named in retries.named_channels(ledger):
        if destination(workspace.config, named) == channel:
            retries.make_due(ledger, named, now)


def _record_taken(workspace: Workspace, channel: str, doubt: str | None, now: float) -> None:
    """Record that a channel has taken a message. While it may drop them, no copies go: they would fare no better."""
    if doubt is None:
        record_channel_works(workspace, channel, now)
        return
    _end_outage(workspace, channel)
    text = (
        f"`{channel}` may be losing messages: {doubt}. apx keeps them. "
        f"Mend it and run `apx channels test {channel}`, and they go again."
    )
    conditions.record(workspace.ledger, ConditionKind.DOUBT, channel, text=text, alert_at=now)


def _end_outage(workspace: Workspace, channel: str) -> None:
    deliveries.clear_outage(workspace.ledger, channel)
    conditions.clear(workspace.ledger, ConditionKind.CHANNEL, channel)


def _record_messages(workspace: Workspace, claim: SendClaim, attempt: Attempt, now: float) -> None:
    if hears_replies(workspace.config.channels.get(claim.channel)):
        for message_id, notice_ids in attempt.notices_by_message.items():
            chats.record_message(workspace.ledger, claim.channel, message_id, notice_ids, now)


def _record_success(workspace: Workspace, claim: SendClaim, attempt: Attempt, now: float) -> None:
    ledger = workspace.ledger
    if attempt.doubt:
        deliveries.finish(ledger, claim.message_id, State.UNKNOWN, attempt.doubt, reached=True, now=now)
    else:
        deliveries.finish(ledger, claim.message_id, State.SENT, attempt.note, reached=True, now=now)
    _record_taken(workspace, claim.channel, attempt.doubt, now)


def _record_transient(workspace: Workspace, claim: SendClaim, attempt: Attempt, now: float) -> None:
    rest = parts.dump(attempt.rest) if attempt.parts_sent else claim.rest
    until = None
    if attempt.reason:
        failures = _failures_before(workspace, claim, attempt)
        wait = min(attempt.retry_after or backoff(failures, FIRST_BACKOFF, MAX_BACKOFF), MAX_RETRY_AFTER)
        outage = Outage(claim.channel, failures + 1, now, wait, bool(attempt.retry_after), attempt.reason)
        deliveries.record_outage(workspace.ledger, outage)
        until = now + wait
    elif attempt.parts_sent:
        _record_taken(workspace, claim.channel, attempt.doubt, now)
    deliveries.defer(workspace.ledger, claim.message_id, rest, attempt.reason, until)


def _record_refusal(workspace: Workspace, claim: SendClaim, attempt: Attempt, now: float) -> None:
    ledger = workspace.ledger
    reached = bool(attempt.parts_sent)
    ids = deliveries.finish(ledger, claim.message_id, State.FAILED, attempt.reason, reached=reached, now=now)
    if claim.is_suspect:
        retries.schedule(ledger, ids, now + MAX_RETRY_WAIT)
        return
    failures = _failures_before(workspace, claim, attempt)
    if claim.is_retry and not failures:
        retries.mark_suspect(ledger, ids)
    retries.schedule(ledger, ids, now + backoff(failures, FIRST_BACKOFF, MAX_REFUSAL_BACKOFF))
    deliveries.record_outage(ledger, Outage(claim.channel, failures + 1, now, 0, False, str(attempt.reason)))
    # Alerts go to the default channel, so only `apx status` can report that channel's own failures.
    if claim.channel != workspace.config.default_channel:
        text = f"The channel `{claim.channel}` refuses messages ({attempt.reason}). They are kept in `apx inbox`."
        conditions.record(ledger, ConditionKind.CHANNEL, claim.channel, text=text, alert_at=now)


def _record_no_answer(workspace: Workspace, claim: SendClaim, attempt: Attempt, now: float) -> None:
    """Record a send that may have arrived. It goes once more unprompted, and after that only if the channel works."""
    ledger = workspace.ledger
    ids = deliveries.finish(ledger, claim.message_id, State.UNKNOWN, attempt.reason, reached=True, now=now)
    retries.schedule(ledger, ids, now + UNANSWERED_WAIT, max_doubts=2)
    failures = _failures_before(workspace, claim, attempt)
    deliveries.record_outage(ledger, Outage(claim.channel, failures + 1, now, 0, False, str(attempt.reason)))


def _failures_before(workspace: Workspace, claim: SendClaim, attempt: Attempt) -> int:
    """Count the sends that have failed since the channel last took anything."""
    earlier = deliveries.outages(workspace.ledger).get(claim.channel)
    if earlier and not attempt.parts_sent:
        return earlier.failures
    return 0
