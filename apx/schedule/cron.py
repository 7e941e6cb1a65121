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
_FURTHEST_DAYS = 41 * 366


@dataclass(frozen=True)
class Cron:
    text: str
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]
    """Sunday is 0."""
    either_day: bool
    """When both day fields are restricted, a date need only match one."""
    fixed_time: bool
    """A fixed time runs once on a day when the clocks change; a wildcard keeps its pace."""

    def after(self, moment: float, zone: tzinfo, since: float) -> float | None:
        first = datetime.fromtimestamp(moment, zone).date()
        for offset in range(min(_FURTHEST_DAYS, (date.max - first).days - 1)):
            slots = self._slots_on(first + timedelta(offset), zone)
            if (index := bisect_right(slots, moment)) < len(slots):
                return slots[index]
        return None

    def before(self, moment: float, zone: tzinfo, since: float) -> float | None:
        first = datetime.fromtimestamp(moment, zone).date()
        for offset in range(_FURTHEST_DAYS):
            slots = self._slots_on(first - timedelta(offset), zone)
            if index := bisect_left(slots, moment):
                return slots[index - 1]
        return None

    def runs_a_week(self) -> float:
        """On average, over 52 weeks of an ordinary year."""
        days = sum(self._is_on(date(2027, 1, 1) + timedelta(offset)) for offset in range(52 * 7))
        return days * len(self.hours) * len(self.minutes) / 52

    def _slots_on(self, day: date, zone: tzinfo) -> tuple[float, ...]:
        return _moments(day, zone, self.hours, self.minutes, self.fixed_time) if self._is_on(day) else ()

    def _is_on(self, day: date) -> bool:
        by_date, by_weekday = day.day in self.days, day.isoweekday() % 7 in self.weekdays
        return day.month in self.months and ((by_date or by_weekday) if self.either_day else (by_date and by_weekday))


def parse_cron(expression: str, text: str | None = None) -> Cron:
    """`text` is how the owner wrote it, if that was in words."""
    if expression.startswith("@") and expression not in MACROS:
        raise ValueError(f"`{expression}` is not a schedule: use one of {', '.join(MACROS)}.")
    fields = MACROS.get(expression, expression).split()
    if len(fields) != len(_FIELDS):
        raise ValueError(f"`{expression}` is not cron, which has five fields: minute, hour, day, month and weekday.")
    minutes, hours, days, months, weekdays = (_expand(index, field) for index, field in enumerate(fields))
    wild = [field.startswith("*") for field in fields]
    either_day = not wild[2] and not wild[4]
    if not either_day and all(days[0] > _MONTH_LENGTHS[month - 1] for month in months):
        raise ValueError(f"`{expression}` can never run: none of its months has a day {days[0]}.")
    return Cron(text or expression, minutes, hours, days, months, weekdays, either_day, not wild[0] and not wild[1])


@lru_cache(maxsize=4096)
def _expand(index: int, field: str) -> tuple[int, ...]:
    from croniter import CroniterError, croniter

    name, low, high = _FIELDS[index]
    wrong = ValueError(f"`{field}` is not a cron {name}: use {low} to {max(high, 7)}, `*`, a list, a range or a step.")
    items = []
    for item in field.split(","):
        if not (match := _ITEM.fullmatch(item)):
            raise wrong
        items.append(_plain_range(index, match[1], match[2], match[3] or "") if match[2] else item)
    line = " ".join(",".join(items) if place == index else "*" for place in range(len(_FIELDS)))
    try:
        values = croniter.expand(line)[0][index]
    except CroniterError:
        raise wrong from None
    return tuple(range(low, high + 1)) if values == ["*"] else tuple(sorted(map(int, values)))


def _plain_range(index: int, start: str, end: str, step: str) -> str:
    """croniter reads `5-5` as the whole range, and wraps `22-2` around, where Vixie cron does neither."""
    first, last = (int(word) if word.isdecimal() else _expand(index, word)[0] for word in (start, end))
    if _FIELDS[index][0] == "weekday" and first and not last:
        last = 7
    if first > last:
        raise ValueError(f"`{start}-{end}` runs backwards: write it as two ranges with a comma between them.")
    return str(first) if first == last else f"{first}-{last}{step}"


@lru_cache(maxsize=256)
def _moments(
    day: date, zone: tzinfo, hours: tuple[int, ...], minutes: tuple[int, ...], fixed: bool
) -> tuple[float, ...]:
    midnight = datetime.combine(day, time(), zone).timestamp()
    if datetime.combine(day, time(23, 59, fold=1), zone).timestamp() - midnight == DAY - MINUTE:
        return tuple(midnight + hour * HOUR + minute * MINUTE for hour in hours for minute in minutes)
    wall_times = (datetime.combine(day, time(hour, minute), zone) for hour in hours for minute in minutes)
    return tuple(sorted({moment for wall in wall_times for moment in occurrences(wall, fixed)}))


def occurrences(wall: datetime, fixed: bool) -> list[float]:
    """The moments at which a wall-clock time is due, given that it may come twice or not at all."""
    first, second = wall.timestamp(), wall.replace(fold=1).timestamp()
    if first <= second:
        return [first] if fixed else [first, second]
    if not fixed:
        return []
    # Inside a gap, the two readings lie on either side of its end.
    return [
        next(t for t in range(int(second), int(first) + 1, MINUTE) if datetime.fromtimestamp(t, wall.tzinfo) > wall)
    ]
