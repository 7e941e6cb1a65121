"""Five-field cron, with Vixie cron's meaning.

croniter expands the fields. The stepping is ours, a local day at a time, because croniter fires twice in a repeated
hour.
"""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from apx.system.clock import DAY, HOUR, MINUTE

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = (("minute", 0, 59), ("hour", 0, 23), ("day of the month", 1, 31), ("month", 1, 12), ("weekday", 0, 6))
_ITEM = re.compile(r"(?:\*|([0-9]{1,2}|[a-z]{3})(?:-([0-9]{1,2}|[a-z]{3}))?)(/[0-9]{1,2})?")
_MONTH_LENGTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
# The longest wait of any expression that can fire is for a 29 February on one given weekday.
_MAX_SEARCH_DAYS = 41 * 366


@dataclass(frozen=True)
class Cron:
    text: str
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]
    """Weekdays are numbered from Sunday, which is 0."""
    either_day: bool
    """When both day fields are restricted, a date need only match one."""
    fixed_time: bool
    """A fixed time runs once on a day when the clocks change; a wildcard keeps its usual interval."""

    def after(self, moment: float, zone: tzinfo, since: float) -> float | None:
        first = datetime.fromtimestamp(moment, zone).date()
        for offset in range(min(_MAX_SEARCH_DAYS, (date.max - first).days - 1)):
            slots = self._slots_on(first + timedelta(offset), zone)
            index = bisect_right(slots, moment)
            if index < len(slots):
                return slots[index]
        return None

    def before(self, moment: float, zone: tzinfo, since: float) -> float | None:
        first = datetime.fromtimestamp(moment, zone).date()
        for offset in range(_MAX_SEARCH_DAYS):
            slots = self._slots_on(first - timedelta(offset), zone)
            index = bisect_left(slots, moment)
            if index > 0:
                return slots[index - 1]
        return None

    def runs_per_week(self) -> float:
        """Return the average number of runs a week, over 52 weeks of an ordinary year."""
        days = sum(self._matches_day(date(2027, 1, 1) + timedelta(offset)) for offset in range(52 * 7))
        return days * len(self.hours) * len(self.minutes) / 52

    def _slots_on(self, day: date, zone: tzinfo) -> tuple[float, ...]:
        if not self._matches_day(day):
            return ()
        return _slots_of_day(day, zone, self.hours, self.minutes, self.fixed_time)

    def _matches_day(self, day: date) -> bool:
        if day.month not in self.months:
            return False
        by_date = day.day in self.days
        by_weekday = day.isoweekday() % 7 in self.weekdays
        if self.either_day:
            return by_date or by_weekday
        return by_date and by_weekday


def parse_cron(expression: str, text: str | None = None) -> Cron:
    """Parse a cron expression. `text` is how the owner wrote the schedule, if that was in words."""
    if expression.startswith("@") and expression not in MACROS:
        raise ValueError(f"`{expression}` is not a schedule: use one of {', '.join(MACROS)}.")
    fields = MACROS.get(expression, expression).split()
    if len(fields) != len(_FIELDS):
        raise ValueError(f"`{expression}` is not cron, which has five fields: minute, hour, day, month and weekday.")
    minutes, hours, days, months, weekdays = (_expand(index, field) for index, field in enumerate(fields))
    any_minute, any_hour, any_day, _, any_weekday = (field.startswith("*") for field in fields)
    either_day = not any_day and not any_weekday
    fixed_time = not any_minute and not any_hour
    if not either_day and all(days[0] > _MONTH_LENGTHS[month - 1] for month in months):
        raise ValueError(f"`{expression}` can never run: none of its months has a day {days[0]}.")
    return Cron(text or expression, minutes, hours, days, months, weekdays, either_day, fixed_time)


@lru_cache(maxsize=4096)
def _expand(index: int, field: str) -> tuple[int, ...]:
    from croniter import CroniterError, croniter

    name, low, high = _FIELDS[index]
    invalid = ValueError(
        f"`{field}` is not a cron {name}: use {low} to {max(high, 7)}, `*`, a list, a range or a step."
    )
    items = []
    for item in field.split(","):
        match = _ITEM.fullmatch(item)
        if not match:
            raise invalid
        start, end, step = match.groups(default="")
        if end:
            items.append(_normalize_range(index, start, end, step))
        else:
            items.append(item)
    fields = ["*"] * len(_FIELDS)
    fields[index] = ",".join(items)
    try:
        values = croniter.expand(" ".join(fields))[0][index]
    except CroniterError:
        raise invalid from None
    if values == ["*"]:
        return tuple(range(low, high + 1))
    return tuple(sorted(map(int, values)))


def _normalize_range(index: int, start: str, end: str, step: str) -> str:
    """Normalize a range for croniter.

    croniter reads `5-5` as the whole range, and wraps `22-2` around, where Vixie cron does neither.
    """
    first, last = _range_bound(index, start), _range_bound(index, end)
    if _FIELDS[index][0] == "weekday" and first > 0 and last == 0:
        last = 7
    if first > last:
        raise ValueError(f"`{start}-{end}` runs backwards: write it as two ranges with a comma between them.")
    if first == last:
        return str(first)
    return f"{first}-{last}{step}"


def _range_bound(index: int, word: str) -> int:
    if word.isdecimal():
        return int(word)
    return _expand(index, word)[0]


@lru_cache(maxsize=256)
def _slots_of_day(
    day: date, zone: tzinfo, hours: tuple[int, ...], minutes: tuple[int, ...], fixed: bool
) -> tuple[float, ...]:
    midnight = datetime.combine(day, time(), zone).timestamp()
    last_minute = datetime.combine(day, time(23, 59, fold=1), zone).timestamp()
    clocks_change = last_minute - midnight != DAY - MINUTE
    if not clocks_change:
        return tuple(midnight + hour * HOUR + minute * MINUTE for hour in hours for minute in minutes)
    wall_times = (datetime.combine(day, time(hour, minute), zone) for hour in hours for minute in minutes)
    return tuple(sorted({moment for wall in wall_times for moment in occurrences(wall, fixed)}))


def occurrences(wall: datetime, fixed: bool) -> list[float]:
    """Return the moments at which a wall-clock time is due, given that it may come twice or not at all."""
    first, second = wall.timestamp(), wall.replace(fold=1).timestamp()
    if first <= second:
        return [first] if fixed else [first, second]
    if not fixed:
        return []
    # Inside a gap, the two readings lie on either side of its end.
    minutes = range(int(second), int(first) + 1, MINUTE)
    gap_end = next(moment for moment in minutes if datetime.fromtimestamp(moment, wall.tzinfo) > wall)
    return [gap_end]
