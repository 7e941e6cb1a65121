"""How often a schedule runs."""

from datetime import date, timedelta
from functools import lru_cache

from apx.schedule.cron import Cron
from apx.schedule.days import Days
from apx.schedule.kinds import Interval, Schedule, parts_of
from apx.schedule.rules import Hours, Rules
from apx.system.clock import DAY, HOUR, MINUTE

_DAYS_COUNTED = 52 * 7
# With no rule about dates, the figure should not depend on the day on which it is asked for.
_ORDINARY_YEAR = date(2027, 1, 1)


def runs_per_week(schedule: Schedule, rules: Rules, today: date) -> float:
    """Return the average over the next 52 weeks, or up to the schedule's last day if that comes sooner."""
    crons = [part for part in parts_of(schedule) if isinstance(part, Cron)]
    first_days = [cron.days.alternate_from for cron in crons if cron.days.alternate_from]
    start = _ORDINARY_YEAR
    if rules.exceptions or rules.until or first_days:
        start = max([today, *first_days])
    daily = _interval_runs_in_a_day(schedule, rules.hours)
    times = [_times_of_day(cron, rules.hours) for cron in crons]
    days_by_parts = _count_days(tuple(cron.days for cron in crons), rules._replace(hours=None), start)
    total = 0.0
    for indexes, days in days_by_parts.items():
        total += days * (daily + len(set().union(*(times[index] for index in indexes))))
    counted = _DAYS_COUNTED
    if rules.until:
        counted = min(counted, max(7, (rules.until - start).days + 1))
    return round(total * 7 / counted, 6)


def max_runs_per_day(schedule: Schedule, hours: Hours | None) -> float:
    crons = (part for part in parts_of(schedule) if isinstance(part, Cron))
    times = {time for cron in crons for time in _times_of_day(cron, hours)}
    return len(times) + _interval_runs_in_a_day(schedule, hours)


def _interval_runs_in_a_day(schedule: Schedule, hours: Hours | None) -> float:
    open_seconds = hours.length if hours else DAY
    return sum(open_seconds / part.seconds for part in parts_of(schedule) if isinstance(part, Interval))


def _times_of_day(cron: Cron, hours: Hours | None) -> set[int]:
    times = {hour * HOUR + minute * MINUTE for hour in cron.hours for minute in cron.minutes}
    if hours:
        return set(filter(hours.includes, times))
    return times


@lru_cache(maxsize=1024)
def _count_days(parts: tuple[Days, ...], rules: Rules, start: date) -> dict[tuple[int, ...], int]:
    """Count the allowed days from `start` on, by the indexes of the parts that fall on them."""
    counts: dict[tuple[int, ...], int] = {}
    for offset in range(min(_DAYS_COUNTED, (date.max - start).days)):
        day = start + timedelta(offset)
        if rules.allows_day(day):
            indexes = tuple(index for index, days in enumerate(parts) if days.includes(day))
            counts[indexes] = counts.get(indexes, 0) + 1
    return counts
