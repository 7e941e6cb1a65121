"""The agenda page, which shows the slots of the coming week."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice, pairwise
from operator import itemgetter

from apx.ledger.routines import AppliedRoutine
from apx.panel.request import PageRequest, page
from apx.schedule.pace import max_runs_per_day
from apx.system.clock import next_midnight
from apx.timetable.agenda import timetables

_DAYS = 7
_MAX_LISTED = 25
# A routine that is due more often than this would bury the others, so it is listed once, separately.
_MAX_RUNS_PER_DAY = 4
_slot_time = itemgetter(0)


@dataclass(frozen=True)
class Day:
    date: date
    slots: list[tuple[float, AppliedRoutine]]
    more: int


def agenda_page(request: PageRequest) -> str:
    zone = request.workspace.config.zone
    boundaries = [request.now]
    for _ in range(_DAYS):
        boundaries.append(next_midnight(boundaries[-1], zone))
    frequent = []
    slots = []
    for table in timetables(request.workspace, request.now):
        if max_runs_per_day(table.slots.schedule, table.slots.rules.hours) <= _MAX_RUNS_PER_DAY:
            slots += [(at, table.routines) for at in table.until(boundaries[-1])]
        elif any(table.until(boundaries[-1])):
            frequent += table.routines
    slots.sort(key=_slot_time)

    def day(start: float, end: float) -> Day:
        first = bisect_left(slots, start, key=_slot_time)
        last = bisect_left(slots, end, key=_slot_time)
        due = slots[first:last]
        runs = ((at, routine) for at, routines in due for routine in routines)
        listed = list(islice(runs, _MAX_LISTED))
        total = sum(len(routines) for _, routines in due)
        return Day(datetime.fromtimestamp(start, zone).date(), listed, total - len(listed))

    return request.render_page(
        "agenda.html",
        days=[day(*span) for span in pairwise(boundaries)],
        paused=request.status.paused,
        is_empty=not (slots or frequent),
        frequent=request.paginate(lambda _: frequent),
    )


ROUTES = [page("/agenda", agenda_page)]
