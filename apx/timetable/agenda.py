"""The slots to come, of all routines."""

import heapq
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from apx import schedule
from apx.ledger import routines
from apx.ledger.routines import AppliedRoutine
from apx.schedule import Slots
from apx.schedule.kinds import parts_of
from apx.timetable.slots import slots_of, slots_start
from apx.workspace import Workspace

_BY_ADDRESS = attrgetter("project", "id")


class Timetable(NamedTuple):
    """Routines that have the same slots, which are then worked out once for them all."""

    slots: Slots
    start: float
    routines: list[AppliedRoutine]

    def until(self, end: float) -> Iterator[float]:
        return self.slots.between(self.start, end)


def timetables(workspace: Workspace, start: float) -> list[Timetable]:
    """Group the routines that have slots on this machine from `start` on, by their slots."""
    config = workspace.config_summary
    tables: dict[object, Timetable] = {}
    for routine in routines.list_all(workspace.ledger):
        slots = slots_of(routine, config)
        first = slots_start(routine, slots, config, start)
        if first is None:
            continue
        # Only an interval's slots depend on when the routine was applied.
        has_interval = any(isinstance(part, schedule.Interval) for part in parts_of(slots.schedule))
        since = routine.since if has_interval else 0
        first = max(first, since + 1)
        key = first, since, routine.schedule, routine.rules, routine.timezone
        if key not in tables:
            tables[key] = Timetable(slots, first, [])
        tables[key].routines.append(routine)
    return list(tables.values())


def agenda(workspace: Workspace, start: float, end: float) -> Iterator[tuple[float, AppliedRoutine]]:
    """Yield each slot and its routine in order. It is lazy, since a week of many routines is a great many slots."""
    # This is `heapq.merge` with only the moments on the heap, where they compare several times quicker than tuples.
    moments: list[float] = []
    waiting: dict[float, list[tuple[Iterator[float], list[AppliedRoutine]]]] = {}
    to_advance = [(table.until(end), table.routines) for table in timetables(workspace, start)]
    while True:
        for stream in to_advance:
            slot = next(stream[0], None)
            if slot in waiting:
                waiting[slot].append(stream)
            elif slot is not None:
                waiting[slot] = [stream]
                heapq.heappush(moments, slot)
        if not moments:
            return
        moment = heapq.heappop(moments)
        to_advance = waiting.pop(moment)
        due = [routine for _, group in to_advance for routine in group]
        for routine in sorted(due, key=_BY_ADDRESS):
            yield moment, routine
