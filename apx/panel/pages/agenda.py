"""The week to come."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import date, datetime
from itertools import accumulate, islice, pairwise
from operator import itemgetter

from apx.ledger.routines import Applied
from apx.panel.visits import Visit, page
from apx.reconcile.timetable import timetables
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
    for table in timetables(visit.workspace, visit.now):
        if not _is_frequent(table.slots.schedule):
            slots += [(at, table.routines) for at in table.until(edges[-1])]
        elif any(table.until(edges[-1])):
            frequent += table.routines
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


ROUTES = [page("/agenda", week)]
