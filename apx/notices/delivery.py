"""Claiming, in the ledger, the messages that may be sent now."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from apx.ledger import alerts, deliveries, notices, retries
from apx.ledger.deliveries import WaitingGroup
from apx.ledger.notices import Kind, State
from apx.ledger.retries import RetryGroup
from apx.notices import budget_status
from apx.notices.budget import BudgetUsage
from apx.notices.channels.transport import Transport
from apx.notices.controls import gather_extras
from apx.notices.format import parts
from apx.notices.format.compose import Batch
from apx.notices.format.rich_text import enclose
from apx.notices.late_alerts import bring_up_to_date
from apx.notices.layout import Layout, lay_out
from apx.notices.policy import URGENT_KINDS, Decision, OutboxState, ahead_of_backlog, decide
from apx.workspace import Workspace

# An anchor shares a message of up to this many characters, which every channel shows whole.
_MAX_SHARED_LENGTH = 2_000
_HEADING_LENGTH = 50


@dataclass(frozen=True)
class SendClaim:
    """A message that this process alone may send."""

    message_id: int
    channel: str
    batch: Batch | None = None
    rest: str | None = None
    """The unsent parts, as JSON. It replaces `batch` when an earlier send was cut short."""
    is_retry: bool = False
    is_suspect: bool = False
    """Whether a channel that worked has refused these notices before."""

    def lay_out(self, transport: Transport) -> Layout:
        if self.batch:
            return lay_out(self.batch, transport)
        # The channel may have been given another type since.
        fitted: list[parts.Part] = []
        for part in parts.load(self.rest or "[]"):
            if isinstance(part, parts.File):
                fitted.append(part)
            else:
                fitted.extend(enclose(transport.split(part), part.envelope))
        return Layout(fitted)


class ClaimResult(NamedTuple):
    claims: list[SendClaim]
    wake_at: float | None


def claim_due(workspace: Workspace, owner: str, now: float, *, gather: bool = True) -> ClaimResult:
    """Claim the messages that may be sent now, and record why the other notices wait.

    The write lock is taken only if there is something to write. Without `gather`, no notice waits for runs that are
    still going.
    """
    ledger = workspace.ledger
    decision, _ = _load_and_decide(workspace, now, gather)
    has_sends = bool(decision.to_send or decision.to_resume or decision.to_retry)
    if not has_sends and not _changed_waits(decision):
        return ClaimResult([], min(decision.wake_times, default=None))
    with ledger.transaction(durable=has_sends):
        decision, spent = _load_and_decide(workspace, now, gather)
        deliveries.set_wait_reasons(ledger, _changed_waits(decision))
        interruption = spent.in_flight or deliveries.new_interruption(ledger)
        claims = [
            _claim_new(workspace, channel, going, interruption, spent.used, owner, now)
            for channel, going in decision.to_send.items()
        ]
        for channel, groups in decision.to_retry.items():
            claims.append(_claim_retry(workspace, channel, groups, owner, now))
        for channel, message_id in decision.to_resume.items():
            rest = deliveries.claim_rest(ledger, message_id, channel, owner)
            claims.append(SendClaim(message_id, channel, rest=rest))
    return ClaimResult(claims, min(decision.wake_times, default=None))


def _load_and_decide(workspace: Workspace, now: float, gather: bool) -> tuple[Decision, BudgetUsage]:
    ledger = workspace.ledger
    waiting, open_messages = deliveries.waiting_groups(ledger), deliveries.open_messages(ledger)
    to_retry = retries.scheduled(ledger)
    if not waiting and not open_messages and not to_retry:
        return Decision(), BudgetUsage()
    spent = budget_status.load_usage(workspace, now)
    outages = deliveries.outages(ledger)
    running = deliveries.active_runs(ledger) if gather else []
    state = OutboxState(workspace.config, waiting, open_messages, outages, running, spent, to_retry)
    return decide(state, now), spent


def _changed_waits(decision: Decision) -> list[tuple[State, str, float | None, str]]:
    """Return the waits that differ from what the ledger has, each with the ids of its notices."""
    changed = []
    for group, wait in decision.waits.items():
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
    ids = _ids_of(going)
    if len(ids) * _HEADING_LENGTH + notices.total_length(ledger, ids) > _MAX_SHARED_LENGTH:
        going = ahead_of_backlog(going)
        ids = _ids_of(going)
    # An all-clear must not overtake the alerts that it ends.
    ids += alerts.refused_before(ledger, ids)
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
    return SendClaim(message_id, channel, _batch(workspace, ids, channel, cap, now))


def _claim_retry(workspace: Workspace, channel: str, groups: Sequence[RetryGroup], owner: str, now: float) -> SendClaim:
    """Claim a message of failed and unknown notices. They go apart from new ones, which a bad text would take down."""
    ledger = workspace.ledger
    ids = _ids_of(groups)
    is_suspect = groups[0].suspect
    if is_suspect:
        # Half at a time, so that the one which the service objects to is left on its own.
        ids = ids[: max(len(ids) // 2, 1)]
    urgent = any(group.kind in URGENT_KINDS for group in groups)
    message_id = deliveries.claim(
        ledger, channel, ids, interruption=None, routine_keys=(), urgent=urgent, owner=owner, now=now
    )
    batch = _batch(workspace, ids, channel, None, now)
    return SendClaim(message_id, channel, batch, is_retry=True, is_suspect=is_suspect)


def _batch(workspace: Workspace, ids: list[int], channel: str, cap: int | None, now: float) -> Batch:
    config, ledger = workspace.config, workspace.ledger
    found = bring_up_to_date(ledger, notices.by_ids(ledger, ids), config.zone)
    return Batch(found, channel, config.zone, cap, config.panel_url, gather_extras(workspace, found, channel, now))


def _ids_of(groups: Sequence[WaitingGroup | RetryGroup]) -> list[int]:
    return [notice_id for group in groups for notice_id in json.loads(group.ids)]
