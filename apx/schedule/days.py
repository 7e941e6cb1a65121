"""Which days a schedule falls on. Weekdays are numbered as in cron, from Sunday, which is 0."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

LAST = -1
EVERY_DATE = tuple(range(1, 32))
EVERY_MONTH = tuple(range(1, 13))
EVERY_WEEKDAY = tuple(range(7))
MONDAY_TO_FRIDAY = (1, 2, 3, 4, 5)
# The longest wait of any rule that can fire is for a 29 February on one given weekday.
_MAX_SEARCH_MONTHS = 41 * 12
_LAST_YEAR = 9998


class Nth(NamedTuple):
    """The first, second or `LAST` of the days in a month that fall on these weekdays."""

    position: int
    weekdays: tuple[int, ...]

    def among(self, month: list[date]) -> list[date]:
        fitting = [day for day in month if weekday_of(day) in self.weekdays]
        if self.position == LAST:
            return fitting[-1:]
        return fitting[self.position - 1 : self.position]


class Days(NamedTuple):
    """Cron's three fields for the day, with what words can add to them."""

    dates: tuple[int, ...] = EVERY_DATE
    months: tuple[int, ...] = EVERY_MONTH
    weekdays: tuple[int, ...] = EVERY_WEEKDAY
    nth_dates: tuple[Nth, ...] = ()
    nth_weekdays: tuple[Nth, ...] = ()
    either: bool = False
    """When both day fields are restricted, a day need only match one."""
    alternate_from: date | None = None
    """The first day of a schedule that leaves out every other week."""

    @property
    def is_weekly(self) -> bool:
        """Whether the weekday alone decides."""
        return self == Days(weekdays=self.weekdays)

    def includes(self, day: date) -> bool:
        return day in _days_in_month(self, day.year, day.month)

    def forward_from(self, first: date) -> Iterator[date]:
        for year, month in _months_from(first, 1):
            for day in _days_in_month(self, year, month):
                if day >= first:
                    yield day

    def back_from(self, last: date) -> Iterator[date]:
        for year, month in _months_from(last, -1):
            for day in reversed(_days_in_month(self, year, month)):
                if day <= last:
                    yield day


def weekday_of(day: date) -> int:
    return day.isoweekday() % 7


def _months_from(day: date, step: int) -> Iterator[tuple[int, int]]:
    for count in range(_MAX_SEARCH_MONTHS):
        year, month = divmod(day.year * 12 + day.month - 1 + count * step, 12)
        if year <= _LAST_YEAR:
            yield year, month + 1


@lru_cache(maxsize=2048)
def _days_in_month(days: Days, year: int, month: int) -> tuple[date, ...]:
    if month not in days.months:
        return ()
    whole = _whole_month(year, month)
    by_date = {whole[number - 1] for number in days.dates if number <= len(whole)}
    by_date.update(day for nth in days.nth_dates for day in nth.among(whole))
    by_weekday = {day for day in whole if weekday_of(day) in days.weekdays}
    by_weekday.update(day for nth in days.nth_weekdays for day in nth.among(whole))
    if days.either:
        found = by_date | by_weekday
    else:
        found = by_date & by_weekday
    if days.alternate_from:
        found = {day for day in found if _is_in_alternate_week(day, days.alternate_from)}
    return tuple(sorted(found))


@lru_cache(maxsize=64)
def _whole_month(year: int, month: int) -> list[date]:
    return [date(year, month, number + 1) for number in range(monthrange(year, month)[1])]


def _is_in_alternate_week(day: date, first: date) -> bool:
    weeks = ((day - first).days + first.weekday()) // 7
    return day >= first and weeks % 2 == 0
