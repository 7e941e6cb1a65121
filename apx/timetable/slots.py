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
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin
from apx.schedule import Slots
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.spec.config import Config

# Processes read the clock at slightly different moments; only a larger step back means that it was set.
_CLOCK_SLACK = 30


def slots_of(routine: AppliedRoutine, config: "Config") -> Slots:
    return Slots(schedule.parse(routine.schedule), config.zone_for(routine.timezone), routine.since)


def runs_here(machines: Iterable[str], machine: str) -> bool:
    """Say whether this machine is among those named. The domain is optional, so `laptop` matches `Laptop.local`."""
    names = {name.lower() for name in machines}
    if not names:
        return True
    full_name = machine.lower()
    short_name = full_name.partition(".")[0]
    return full_name in names or short_name in names


def is_for_this_machine(routine: AppliedRoutine, config: "Config") -> bool:
    return not routine.runs_on or runs_here(json.loads(routine.runs_on), config.machine)


def next_slot(routine: AppliedRoutine, config: "Config", now: float) -> float | None:
    start = _slots_start(routine, config, now)
    if start is None:
        return None
    return slots_of(routine, config).after(start)


def plan_slots(workspace: Workspace, now: float) -> None:
    """Give a next slot to each routine that has been left without one, or whose zone, machine or clock has changed."""
    ledger, config = workspace.ledger, workspace.config
    place = {"timezone": getattr(config.zone, "key", None) or "", "machine": config.machine}
    if any(settings.get(ledger, name) != value for name, value in place.items()):
        with ledger.transaction():
            routines.mark_for_replanning(ledger, due_after=now)
            for name, value in place.items():
                settings.put(ledger, name, value)
    if routines.any_planned_after(ledger, now + _CLOCK_SLACK):
        with ledger.transaction():
            stale = routines.planned_after(ledger, now + _CLOCK_SLACK)
            routines.set_next_slots(ledger, [(_slot_to_plan(workspace, each, now), each.key) for each in stale], now)


def _slot_to_plan(workspace: Workspace, routine: AppliedRoutine, now: float) -> float | None:
    """Return the next slot to store. A `once` applied in good time never vanishes: it runs late or is marked missed."""
    config, ledger = workspace.config, workspace.ledger
    slot = next_slot(routine, config, now)
    if not isinstance(schedule.parse(routine.schedule), schedule.Once):
        return slot
    # The same local time is another moment in another zone, and a change of zone must not run it again.
    if runs.ran_a_slot_since(ledger, routine.key, routine.since):
        return None
    if slot or _slots_start(routine, config, now) != now:
        return slot
    passed = slots_of(routine, config).after(routine.since)
    if not passed:
        return slot
    if routine.next_slot:
        return passed
    runs.record_missed(ledger, routine.key, [passed], Origin.SCHEDULE, now)
    return None


class Timetable(NamedTuple):
    """Routines that have the same slots, which are then worked out once for them all."""

    slots: Slots
    start: float
    routines: list[AppliedRoutine]

    def until(self, end: float) -> Iterator[float]:
        return self.slots.between(self.start, end)


def timetables(workspace: Workspace, start: float) -> list[Timetable]:
    """Group the routines that have slots on this machine from `start` on, by their slots."""
    config, groups = workspace.config, defaultdict(list)
    for routine in routines.list_all(workspace.ledger):
        first = _slots_start(routine, config, start)
        if first is None:
            continue
        # Only an interval's slots depend on when the routine was applied.
        is_interval = isinstance(schedule.parse(routine.schedule), schedule.Interval)
        since = routine.since if is_interval else 0
        groups[max(first, since + 1), since, routine.schedule, routine.timezone].append(routine)
    return [Timetable(slots_of(group[0], config), first, group) for (first, *_), group in groups.items()]


def agenda(workspace: Workspace, start: float, end: float) -> Iterator[tuple[float, AppliedRoutine]]:
    """Yield each slot and its routine in order. It is lazy, since a week of many routines is a great many slots."""
    streams = (zip(table.until(end), repeat(table.routines)) for table in timetables(workspace, start))
    for slot, due in groupby(heapq.merge(*streams, key=itemgetter(0)), itemgetter(0)):
        together = sorted((routine for _, group in due for routine in group), key=attrgetter("project", "id"))
        yield from zip(repeat(slot), together)


def _slots_start(routine: AppliedRoutine, config: "Config", now: float) -> float | None:
    """Return the moment from which a routine's slots count, or None if it has none on this machine."""
    if routine.removed or not routine.enabled or math.isinf(routine.paused_until):
        return None
    if not is_for_this_machine(routine, config):
        return None
    return max(now, routine.paused_until)
