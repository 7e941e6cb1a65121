"""Working out each routine's next slot, and the slots to come."""

import heapq
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, repeat
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, NamedTuple

from apx import schedule
from apx.ledger import routines, runs, settings
from apx.ledger.routines import Applied
from apx.ledger.runs import Origin
from apx.schedule import Slots
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.spec.config import Config

# Processes read the clock at slightly different moments; only a larger step back means that it was set.
_CLOCK_SLACK = 30


def slots_of(routine: Applied, config: "Config") -> Slots:
    return Slots(schedule.parse(routine.schedule), config.zone_for(routine.timezone), routine.since)


def runs_here(machines: Iterable[str], machine: str) -> bool:
    """A host name matches with or without its domain, so `laptop` is `Laptop.local`."""
    names = {name.lower() for name in machines}
    return not names or bool(names & {machine.lower(), machine.lower().partition(".")[0]})


def is_for_this_machine(routine: Applied, config: "Config") -> bool:
    return not routine.runs_on or runs_here(json.loads(routine.runs_on), config.machine)


def next_slot(routine: Applied, config: "Config", now: float) -> float | None:
    start = _start(routine, config, now)
    return None if start is None else slots_of(routine, config).after(start)


def plan_slots(workspace: Workspace, now: float) -> None:
    """Give a next slot to each routine that has been left without one, or whose zone, machine or clock has changed."""
    ledger, config = workspace.ledger, workspace.config
    place = {"timezone": getattr(config.zone, "key", None) or "", "machine": config.machine}
    if any(settings.get(ledger, name) != value for name, value in place.items()):
        with ledger.transaction():
            routines.unplan(ledger, due_after=now)
            for name, value in place.items():
                settings.put(ledger, name, value)
    if routines.any_planned_after(ledger, now + _CLOCK_SLACK):
        with ledger.transaction():
            stale = routines.planned_after(ledger, now + _CLOCK_SLACK)
            routines.set_next_slots(ledger, [(_planned(workspace, each, now), each.key) for each in stale], now)


def _planned(workspace: Workspace, routine: Applied, now: float) -> float | None:
    """A `once` that was applied in good time never just vanishes: it runs late, or is marked as missed."""
    config, ledger = workspace.config, workspace.ledger
    slot = next_slot(routine, config, now)
    if not isinstance(schedule.parse(routine.schedule), schedule.Once):
        return slot
    # In another zone the same words are another moment, and it must not run for each.
    if runs.ran_a_slot_since(ledger, routine.key, routine.since):
        return None
    if slot or _start(routine, config, now) != now or not (passed := slots_of(routine, config).after(routine.since)):
        return slot
    if routine.next_slot:
        return passed
    runs.miss(ledger, routine.key, [passed], Origin.SCHEDULE, now)
    return None


class Timetable(NamedTuple):
    """Routines that have the same slots, which are then worked out once for them all."""

    slots: Slots
    start: float
    routines: list[Applied]

    def until(self, end: float) -> Iterator[float]:
        return self.slots.between(self.start, end)


def timetables(workspace: Workspace, start: float) -> list[Timetable]:
    """Of the routines that have slots on this machine, from `start` on."""
    config, alike = workspace.config, defaultdict(list)
    for routine in routines.every(workspace.ledger):
        if (first := _start(routine, config, start)) is not None:
            since = routine.since if isinstance(schedule.parse(routine.schedule), schedule.Interval) else 0
            alike[max(first, since + 1), since, routine.schedule, routine.timezone].append(routine)
    return [Timetable(slots_of(some[0], config), first, some) for (first, *_), some in alike.items()]


def agenda(workspace: Workspace, start: float, end: float) -> Iterator[tuple[float, Applied]]:
    """In order, and lazily: a week of many routines is a great many slots."""
    each = (zip(table.until(end), repeat(table.routines)) for table in timetables(workspace, start))
    for slot, due in groupby(heapq.merge(*each, key=itemgetter(0)), itemgetter(0)):
        together = sorted((routine for _, some in due for routine in some), key=attrgetter("project", "id"))
        yield from zip(repeat(slot), together)


def _start(routine: Applied, config: "Config", now: float) -> float | None:
    """The moment from which its slots count, or None if it has none on this machine."""
    if routine.removed or not routine.enabled or math.isinf(routine.paused_until):
        return None
    return max(now, routine.paused_until) if is_for_this_machine(routine, config) else None
