"""Sorting the waiting notices into those that go now and those that wait. Pure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from apx.ledger.messages import Open, Outage, Running, Waiting
from apx.ledger.notices import Kind, State
from apx.notices.budget import Hold, Spent, hold, quiet_hold
from apx.spec.config import Config
from apx.system.clock import MINUTE

URGENT = (Kind.ANCHOR, Kind.REQUESTED)
# Runs that start this close together were due together.
_TOGETHER = 30
# How long a notice waits for such runs. An alert waits just long enough for a common cause to fail them too.
_GATHERING: dict[str, float] = {Kind.ORDINARY: 2 * MINUTE, Kind.ALERT: 10}
# Until a second one has failed, there is no sign of a common cause.
_LONE_ALERT = 2


class Wait(NamedTuple):
    state: State
    reason: str
    until: float | None


@dataclass(frozen=True)
class Situation:
    config: Config
    waiting: Sequence[Waiting]
    open_messages: Sequence[Open]
    outages: Mapping[str, Outage]
    running: Sequence[Running]
    """The runs that a notice may wait for."""
    spent: Spent


@dataclass
class Sorted:
    going: dict[str, list[Waiting]] = field(default_factory=dict)
    """By channel: one message each."""
    resuming: dict[str, int] = field(default_factory=dict)
    """By channel: the message that was cut short and goes on now."""
    waits: dict[Waiting, Wait] = field(default_factory=dict)
    moments: set[float] = field(default_factory=set)
    """When to look again."""

    def keep(self, notices: Sequence[Waiting], wait: Wait) -> None:
        self.waits.update(dict.fromkeys(notices, wait))
        if wait.until:
            self.moments.add(wait.until)


def destination(config: Config, channel: str | None) -> str | None:
    """A channel that is not in the config gives way to the default one, so that nothing is lost."""
    return channel if channel in config.channels else config.default_channel


def sort(situation: Situation, now: float) -> Sorted:
    result = Sorted()
    allowed = _apply_budget(situation, result, now)
    cut_short = _cut_short(situation, result, now)
    busy = {message.channel for message in situation.open_messages if message.owner}
    for channel in sorted((allowed.keys() | cut_short.keys()) - busy):
        notices, outage = allowed.get(channel, []), situation.outages.get(channel)
        # An outage dated later than now was noted by a clock that has since gone back.
        if outage and outage.wait and outage.at - MINUTE <= now < outage.at + outage.wait:
            if outage.asked or not any(notice.kind in URGENT and not notice.reason for notice in notices):
                result.keep(notices, Wait(State.PENDING, outage.reason, outage.at + outage.wait))
            else:
                result.going[channel] = notices
        elif channel in cut_short:
            result.resuming[channel] = cut_short[channel]
        else:
            result.going[channel] = notices
    for kind in _GATHERING:
        _gather(kind, situation.running, result, now)
    return result


def _apply_budget(situation: Situation, result: Sorted, now: float) -> dict[str, list[Waiting]]:
    """Those that it allows, by channel."""
    config, zone = situation.config, situation.config.zone

    @cache
    def hold_of(kind: str, routine_key: int | None) -> Hold | None:
        if kind == Kind.ORDINARY:
            return hold(config.budget, situation.spent, routine_key, now, zone)
        return None if kind in URGENT else quiet_hold(config.budget, now, zone)

    allowed = defaultdict(list)
    for notice in situation.waiting:
        if not (channel := destination(config, notice.channel)):
            result.keep([notice], Wait(State.HELD, "the config has no channel any more", None))
        elif held := hold_of(notice.kind, notice.routine_key):
            result.keep([notice], Wait(State.HELD, *held))
        else:
            allowed[channel].append(notice)
    return allowed


def _cut_short(situation: Situation, result: Sorted, now: float) -> dict[str, int]:
    """The oldest on each channel that may go on. It has been counted, so only quiet hours hold it."""
    config, oldest = situation.config, dict[str, int]()
    for message in sorted(situation.open_messages):
        if message.owner or not (channel := destination(config, message.channel)):
            continue
        if not message.urgent and (quiet := quiet_hold(config.budget, now, config.zone)):
            result.moments.add(quiet.until)
        else:
            oldest.setdefault(channel, message.id)
    return oldest


def _gather(kind: str, running: Sequence[Running], result: Sorted, now: float) -> None:
    """Keeps back the notices of this kind if every one of them has a run to wait for."""
    gathered = [notice for notices in result.going.values() for notice in notices if notice.kind == kind]
    longest = _LONE_ALERT if kind == Kind.ALERT and len(gathered) == 1 else _GATHERING[kind]
    if not gathered or not all(-MINUTE < now - one.made < longest and _has_company(one, running) for one in gathered):
        return
    until = min(notice.made for notice in gathered) + longest
    result.keep(gathered, Wait(State.HELD, "to share a message with runs that are still going", until))
    others = {channel: [one for one in notices if one.kind != kind] for channel, notices in result.going.items()}
    result.going = {channel: notices for channel, notices in others.items() if notices}


def _has_company(notice: Waiting, running: Sequence[Running]) -> bool:
    """A shell routine makes no notice, but it can fail."""
    others = (run for run in running if notice.kind == Kind.ALERT or run.action != "shell")
    return any(
        run.run_id != notice.run_id and abs(run.started - (notice.run_started or 0)) <= _TOGETHER for run in others
    )
