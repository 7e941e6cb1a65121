"""The delivery policy: pure functions that decide which waiting notices go now and which wait."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from apx.ledger.deliveries import ActiveRun, OpenMessage, Outage, WaitingGroup
from apx.ledger.notices import Kind, State
from apx.ledger.retries import RetryGroup
from apx.notices.budget import BudgetUsage, Delay, budget_delay, quiet_hours_delay
from apx.spec.actions import ACTIONS
from apx.spec.config import Config
from apx.system.clock import HOUR, MINUTE

URGENT_KINDS = (Kind.ANCHOR, Kind.REQUESTED)
# The longest that a notice waits to be tried again.
MAX_RETRY_WAIT = HOUR
# Runs that start this close together were due together.
_SIBLING_WINDOW = 30
# How long a notice waits for such runs. An alert waits just long enough for a common cause to fail them too.
_MAX_SIBLING_WAIT: dict[str, float] = {Kind.ORDINARY: 2 * MINUTE, Kind.ALERT: 10}
# A single alert waits less: until a second run has failed, there is no sign of a common cause.
_MAX_SINGLE_ALERT_WAIT = 2


class Wait(NamedTuple):
    state: State
    reason: str
    until: float | None


@dataclass(frozen=True)
class OutboxState:
    """Everything that the delivery policy needs to know."""

    config: Config
    waiting: Sequence[WaitingGroup]
    open_messages: Sequence[OpenMessage]
    outages: Mapping[str, Outage]
    running: Sequence[ActiveRun]
    """The runs that a notice may wait for."""
    spent: BudgetUsage
    retries: Sequence[RetryGroup]


@dataclass
class Decision:
    """What to send now, what waits, and when to decide again."""

    to_send: dict[str, list[WaitingGroup]] = field(default_factory=dict)
    """The notices to send now, by channel. Each channel gets one message."""
    to_resume: dict[str, int] = field(default_factory=dict)
    """The id of the partly sent message to resume now, by channel."""
    to_retry: dict[str, list[RetryGroup]] = field(default_factory=dict)
    """The failed and unknown notices to try again now, by channel."""
    waits: dict[WaitingGroup, Wait] = field(default_factory=dict)
    wake_times: set[float] = field(default_factory=set)
    """The times at which the decision may change."""

    def defer(self, notices: Sequence[WaitingGroup], wait: Wait) -> None:
        self.waits.update(dict.fromkeys(notices, wait))
        if wait.until:
            self.wake_times.add(wait.until)


def destination(config: Config, channel: str | None) -> str | None:
    """Return the channel to use. One that is not in the config falls back to the default, so nothing is lost."""
    if channel in config.channels:
        return channel
    return config.default_channel


def decide(state: OutboxState, now: float) -> Decision:
    """Decide what each idle channel sends now, and why the other notices wait."""
    decision = Decision()
    allowed = _apply_budget(state, decision, now)
    resumable = _resumable_messages(state, decision, now)
    retries = _due_retries(state, decision, now)
    busy = {message.channel for message in state.open_messages if message.owner}
    for channel in sorted((allowed.keys() | resumable.keys() | retries.keys()) - busy):
        notices = allowed.get(channel, [])
        outage = state.outages.get(channel)
        has_new_urgent = any(map(is_new_and_urgent, notices))
        if outage and is_backing_off(outage, now) and (outage.asked or not has_new_urgent):
            decision.defer(notices, Wait(State.PENDING, outage.reason, outage.at + outage.wait))
        elif channel in resumable and not any(notice.kind in URGENT_KINDS for notice in notices):
            decision.to_resume[channel] = resumable[channel]
        elif notices:
            decision.to_send[channel] = notices
        else:
            decision.to_retry[channel] = retries[channel]
    for kind in _MAX_SIBLING_WAIT:
        _wait_for_siblings(kind, state.running, decision, now)
    return decision


def is_new_and_urgent(notice: WaitingGroup) -> bool:
    return notice.kind in URGENT_KINDS and not notice.reason


def ahead_of_backlog(going: Sequence[WaitingGroup]) -> Sequence[WaitingGroup]:
    """Return the notices that get a message of their own, ahead of a long backlog. With no anchor, all go together."""
    new = [notice for notice in going if is_new_and_urgent(notice)]
    urgent = [notice for notice in going if notice.kind in URGENT_KINDS]
    return new or urgent or going


def _due_retries(state: OutboxState, decision: Decision, now: float) -> dict[str, list[RetryGroup]]:
    """Return the notices to try again, by channel. The budget has let them go once, so only quiet hours delay them."""
    config = state.config
    quiet = quiet_hours_delay(config.budget, now, config.zone)
    allowed = defaultdict(list)
    for group in state.retries:
        channel = destination(config, group.channel)
        if quiet and group.kind not in URGENT_KINDS:
            decision.wake_times.add(quiet.until)
        elif channel:
            allowed[channel].append(group)
    chosen = {}
    for channel, groups in allowed.items():
        # A time further off than any wait was set by a clock that has since gone back.
        due = [group for group in groups if not now < group.until <= now + MAX_RETRY_WAIT + MINUTE]
        if not due:
            decision.wake_times.add(min(group.until for group in groups))
        elif all(group.suspect for group in due):
            chosen[channel] = due
        else:
            chosen[channel] = [group for group in groups if not group.suspect]
    return chosen


def is_backing_off(outage: Outage, now: float) -> bool:
    if not outage.wait:
        return False
    # An outage dated later than now was noted by a clock that has since gone back.
    return outage.at - MINUTE <= now < outage.at + outage.wait


def _apply_budget(state: OutboxState, decision: Decision, now: float) -> dict[str, list[WaitingGroup]]:
    """Return the notices that the budget allows, by channel, and record in `decision` why the rest wait."""
    config, zone = state.config, state.config.zone

    @cache
    def delay_for(kind: str, routine_key: int | None) -> Delay | None:
        if kind == Kind.ORDINARY:
            return budget_delay(config.budget, state.spent, routine_key, now, zone)
        if kind in URGENT_KINDS:
            return None
        return quiet_hours_delay(config.budget, now, zone)

    allowed = defaultdict(list)
    for notice in state.waiting:
        channel = destination(config, notice.channel)
        if not channel:
            decision.defer([notice], Wait(State.HELD, "the config has no channel any more", None))
            continue
        delay = delay_for(notice.kind, notice.routine_key)
        if delay:
            decision.defer([notice], Wait(State.HELD, delay.reason, delay.until))
        else:
            allowed[channel].append(notice)
    return allowed


def _resumable_messages(state: OutboxState, decision: Decision, now: float) -> dict[str, int]:
    """Return the partly sent message to resume on each channel: the oldest, but an urgent one before the others.

    It has already been counted against the budget, so only quiet hours delay it.
    """
    config = state.config
    oldest: dict[str, int] = {}
    for message in sorted(state.open_messages, key=lambda message: (not message.urgent, message.id)):
        channel = destination(config, message.channel)
        if message.owner or not channel:
            continue
        quiet = quiet_hours_delay(config.budget, now, config.zone)
        if quiet and not message.urgent:
            decision.wake_times.add(quiet.until)
        else:
            oldest.setdefault(channel, message.id)
    return oldest


def _wait_for_siblings(kind: str, running: Sequence[ActiveRun], decision: Decision, now: float) -> None:
    """Delay the notices of this kind if every one of them has a run to wait for."""
    gathered = [notice for notices in decision.to_send.values() for notice in notices if notice.kind == kind]
    if not gathered:
        return
    max_wait = _MAX_SIBLING_WAIT[kind]
    if kind == Kind.ALERT and len(gathered) == 1:
        max_wait = _MAX_SINGLE_ALERT_WAIT
    for notice in gathered:
        is_recent = -MINUTE < now - notice.made < max_wait
        if not is_recent or not _has_sibling_run(notice, running):
            return
    until = min(notice.made for notice in gathered) + max_wait
    decision.defer(gathered, Wait(State.HELD, "to share a message with runs that are still going", until))
    still_going = {}
    for channel, notices in decision.to_send.items():
        others = [notice for notice in notices if notice.kind != kind]
        if others:
            still_going[channel] = others
    decision.to_send = still_going


def _has_sibling_run(notice: WaitingGroup, running: Sequence[ActiveRun]) -> bool:
    """Return whether a run that started together with the notice's own is still going."""
    for run in running:
        # A routine that makes no notice can still fail, so only an alert waits for one.
        if not ACTIONS[run.action].notifies and notice.kind != Kind.ALERT:
            continue
        if run.run_id != notice.run_id and abs(run.started - (notice.run_started or 0)) <= _SIBLING_WINDOW:
            return True
    return False
