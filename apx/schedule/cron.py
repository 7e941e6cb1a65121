"""Five-field cron, with Vixie cron's meaning, and `L`, `LW`, `5L` and `1#1` besides.

cronsim expands the fields. The stepping is ours, a local day at a time, since schedules in words share it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple, cast

from apx.schedule.days import EVERY_WEEKDAY, LAST, MONDAY_TO_FRIDAY, Days, Nth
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
_NTH_DATES = {"l": Nth(LAST, EVERY_WEEKDAY), "lw": Nth(LAST, MONDAY_TO_FRIDAY)}
_NTH_WEEKDAY = re.compile(r"([0-7]|[a-z]{3})(?:l|#([1-5]))")
_ONE_DAY = timedelta(days=1)
_LAST_MARK = re.compile(r"(?<!ju)lw?\b")


class Cron(NamedTuple):
    text: str
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: Days
    fixed_time: bool
    """A fixed time runs once on a day when the clocks change; a wildcard keeps its usual interval."""

    def following(self, moment: float, zone: tzinfo, since: float) -> Iterator[float]:
        day = _first_day(self.days, datetime.fromtimestamp(moment, zone).date())
        while day:
            origin, offsets = self._slots_of_day(day, zone)
            for index in range(bisect_right(offsets, moment - origin), len(offsets)):
                moment = origin + offsets[index]
                yield moment
            day = _first_day(self.days, day + _ONE_DAY)

    def before(self, moment: float, zone: tzinfo, since: float) -> float | None:
        for day in self.days.back_from(datetime.fromtimestamp(moment, zone).date()):
            origin, offsets = self._slots_of_day(day, zone)
            index = bisect_left(offsets, moment - origin)
            if index > 0:
                return origin + offsets[index - 1]
        return None

    def _slots_of_day(self, day: date, zone: tzinfo) -> tuple[float, tuple[float, ...]]:
        """Return a day's slots as a moment, and the seconds from it to each. Ordinary days share those seconds."""
        midnight = _midnight_of_ordinary_day(day, zone)
        if midnight is None:
            return 0, _slots_across_clock_change(day, zone, self.hours, self.minutes, self.fixed_time)
        return midnight, _seconds_from_midnight(self.hours, self.minutes)


def parse_cron(expression: str) -> Cron:
    if expression.startswith("@") and expression not in MACROS:
        raise ValueError(f"`{expression}` is not a schedule: use one of {', '.join(MACROS)}.")
    fields = MACROS.get(expression, expression).split()
    if len(fields) != len(_FIELDS):
        raise ValueError(f"`{expression}` is not cron, which has five fields: minute, hour, day, month and weekday.")
    minute, hour, *day_fields = fields
    fixed_time = not minute.startswith("*") and not hour.startswith("*")
    text = expression
    if "l" in text:
        # A lower-case `5l` looks like 51.
        text = _LAST_MARK.sub(lambda mark: mark[0].upper(), text)
    return Cron(text, _expand(0, minute), _expand(1, hour), _parse_days(*day_fields), fixed_time)


@lru_cache(maxsize=1024)
def _parse_days(date_field: str, month_field: str, weekday_field: str) -> Days:
    dates, nth_dates, weekdays, nth_weekdays = [], [], [], []
    for item in date_field.split(","):
        if item in _NTH_DATES:
            nth_dates.append(_NTH_DATES[item])
        else:
            dates.append(item)
    for item in weekday_field.split(","):
        match = _NTH_WEEKDAY.fullmatch(item)
        if match:
            nth_weekdays.append(Nth(int(match[2] or LAST), _expand(4, match[1])))
        else:
            weekdays.append(item)
    days = Days(
        dates=_expand(2, ",".join(dates)) if dates else (),
        months=_expand(3, month_field),
        weekdays=_expand(4, ",".join(weekdays)) if weekdays else (),
        nth_dates=tuple(nth_dates),
        nth_weekdays=tuple(nth_weekdays),
        either=not date_field.startswith("*") and not weekday_field.startswith("*"),
    )
    if not any(days.forward_from(date(2000, 1, 1))):
        raise ValueError(f"`{date_field} {month_field} {weekday_field}` can never run: its months have no such day.")
    return days


@lru_cache(maxsize=4096)
def _expand(index: int, field: str) -> tuple[int, ...]:
    from cronsim.cronsim import CronSimError, Field

    name, low, high = _FIELDS[index]
    invalid = ValueError(
        f"`{field}` is not a cron {name}: use {low} to {max(high, 7)}, `*`, a list, a range or a step."
    )
    values: set[int] = set()
    for item in field.split(","):
        match = _ITEM.fullmatch(item)
        if not match:
            raise invalid
        start, end, step = match.groups(default="")
        if name == "weekday" and start and step and not end:
            # `1/2` stops at Saturday, where cronsim would go on to Sunday as 7.
            start, end = str(_expand(index, start)[0]), "6"
        if end:
            item = _normalize_range(index, start, end, step)
        try:
            # cronsim's first field is the second.
            values |= cast(set[int], Field(index + 1).parse(item.upper()))
        except CronSimError:
            raise invalid from None
    if name == "weekday":
        values = {value % 7 for value in values}
    return tuple(sorted(values))


def _normalize_range(index: int, start: str, end: str, step: str) -> str:
    """Write a range in numbers, with Sunday as 7 where it ends one."""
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


@lru_cache(maxsize=1024)
def _first_day(days: Days, earliest: date) -> date | None:
    return next(days.forward_from(earliest), None)


@lru_cache(maxsize=2048)
def _seconds_from_midnight(hours: tuple[int, ...], minutes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(hour * HOUR + minute * MINUTE for hour in hours for minute in minutes)


@lru_cache(maxsize=256)
def _slots_across_clock_change(
    day: date, zone: tzinfo, hours: tuple[int, ...], minutes: tuple[int, ...], fixed: bool
) -> tuple[float, ...]:
    wall_times = (datetime.combine(day, time(hour, minute), zone) for hour in hours for minute in minutes)
    return tuple(sorted({moment for wall in wall_times for moment in occurrences(wall, fixed)}))


@lru_cache(maxsize=256)
def _midnight_of_ordinary_day(day: date, zone: tzinfo) -> float | None:
    """Return the moment at which a day starts, or None if the clocks change in it."""
    midnight = datetime.combine(day, time(), zone).timestamp()
    last_minute = datetime.combine(day, time(23, 59, fold=1), zone).timestamp()
    if last_minute - midnight == DAY - MINUTE:
        return midnight
    return None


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
