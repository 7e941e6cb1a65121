"""The week to come."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from itertools import accumulate, islice, pairwise
from operator import itemgetter

from apx.ledger import routines
from apx.ledger.routines import Applied
from apx.panel.visits import Visit, page
from apx.reconcile.timetable import slots_of
from apx.schedule import Cron, Interval, Schedule
from apx.system.clock import DAY, next_midnight

_DAYS = 7
_MOST_LISTED = 25
# One that is due more often than this would bury the others, so it is listed once, apart.
_MOST_RUNS_A_DAY = 4
_moment = itemgetter(0)


@dataclass(frozen=True)
class Day:
    date: date
    slots: list[tuple[float, Applied]]
    more: int


def week(visit: Visit) -> str:
    zone, frequent, slots = visit.workspace.config.zone, [], []
    edges = list(accumulate(range(_DAYS), lambda moment, _: next_midnight(moment, zone), initial=visit.now))
    for first, alike in _alike(visit, edges[-1]):
        timetable = slots_of(alike[0], visit.workspace.config)
        if _is_frequent(timetable.schedule):
            frequent += alike
        else:
            slots += [(at, alike) for at in timetable.between(max(first, visit.now), edges[-1])]
    slots.sort(key=_moment)

    def day(start: float, end: float) -> Day:
        due = slots[bisect_left(slots, start, key=_moment) : bisect_left(slots, end, key=_moment)]
        listed = list(islice(((at, routine) for at, alike in due for routine in alike), _MOST_LISTED))
        return Day(
            datetime.fromtimestamp(start, zone).date(), listed, sum(len(alike) for _, alike in due) - len(listed)
        )

    return visit.show(
        "agenda.html",
        days=[day(*span) for span in pairwise(edges)],
        is_empty=not (slots or frequent),
        frequent=visit.slice(lambda _: frequent),
    )


def _is_frequent(schedule: Schedule) -> bool:
    if isinstance(schedule, Cron):
        return len(schedule.hours) * len(schedule.minutes) > _MOST_RUNS_A_DAY
    return isinstance(schedule, Interval) and DAY / schedule.seconds > _MOST_RUNS_A_DAY


def _alike(visit: Visit, end: float) -> Iterator[tuple[float, list[Applied]]]:
    """Routines that have the same slots, after the first of those. The slots are then worked out once for them all."""
    found = defaultdict(list)
    for routine in routines.every(visit.workspace.ledger):
        if routine.next_slot is not None and routine.next_slot < end:
            found[routine.next_slot, routine.schedule, routine.timezone].append(routine)
    return ((first, alike) for (first, _, _), alike in found.items())


ROUTES = [page("/agenda", week)]
