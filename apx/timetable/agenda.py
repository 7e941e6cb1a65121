"""The slots to come, of all routines."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, repeat
from operator import attrgetter, itemgetter
from typing import NamedTuple

from apx import schedule
from apx.ledger import routines
from apx.ledger.routines import AppliedRoutine
from apx.schedule import Slots
from apx.schedule.kinds import parts_of
from apx.timetable.slots import slots_of, slots_start
from apx.workspace import Workspace


class Timetable(NamedTuple):
    """Routines that have the same slots, which are then worked out once for them all."""

    slots: Slots
    start: float
    routines: list[AppliedRoutine]

    def until(self, end: float) -> Iterator[float]:
        return self.slots.between(self.start, end)


def timetables(workspace: Workspace, start: float) -> list[Timetable]:
    """Group the routines that have slots on this machine from `start` on, by their slots."""
    config, groups = workspace.config_summary, defaultdict(list)
    for routine in routines.list_all(workspace.ledger):
        slots = slots_of(routine, config)
        first = slots_start(routine, slots, config, start)
        if first is None:
            continue
        # Only an interval's slots depend on when the routine was applied.
        has_interval = any(isinstance(part, schedule.Interval) for part in parts_of(slots.schedule))
        since = routine.since if has_interval else 0
        groups[max(first, since + 1), since, routine.schedule, routine.rules, routine.timezone].append(routine)
    return [Timetable(slots_of(group[0], config), first, group) for (first, *_), group in groups.items()]


def agenda(workspace: Workspace, start: float, end: float) -> Iterator[tuple[float, AppliedRoutine]]:
    """Yield each slot and its routine in order. It is lazy, since a week of many routines is a great many slots."""
    streams = (zip(table.until(end), repeat(table.routines)) for table in timetables(workspace, start))
    for slot, due in groupby(heapq.merge(*streams, key=itemgetter(0)), itemgetter(0)):
        together = sorted((routine for _, group in due for routine in group), key=attrgetter("project", "id"))
        yield from zip(repeat(slot), together)
