"""The calendar rules that leave slots out of a schedule: `between`, `except` and `until`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

from apx.schedule.durations import parse_time_of_day
from apx.schedule.public_holidays import is_holiday
from apx.system.clock import DAY, HOUR, MINUTE, utc_offset

_ISO_DAY = r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"


class Hours(NamedTuple):
    """Part of each day, in seconds from midnight. Both ends are included, and it may cross midnight."""

    start: int
    end: int

    def __str__(self) -> str:
        return "-".join(f"{second // HOUR:02}:{second % HOUR // MINUTE:02}" for second in self)

    @property
    def length(self) -> int:
        return (self.end - self.start) % DAY

    def includes(self, second: int) -> bool:
        return (second - self.start) % DAY <= self.length


class DayRange(NamedTuple):
    first: date
    last: date

    def __str__(self) -> str:
        if self.first == self.last:
            return str(self.first)
        return f"{self.first}..{self.last}"

    def includes(self, day: date) -> bool:
        return self.first <= day <= self.last


class Holidays(NamedTuple):
    place: str

    def __str__(self) -> str:
        return f"holidays {self.place}"

    def includes(self, day: date) -> bool:
        try:
            return is_holiday(self.place, day)
        except ValueError:
            # This must not stop the scheduler, which asks again when it claims the slot, and then alerts.
            return False


class Rules(NamedTuple):
    hours: Hours | None = None
    exceptions: tuple[DayRange | Holidays, ...] = ()
    until: date | None = None

    def allows_day(self, day: date) -> bool:
        if self.until and day > self.until:
            return False
        return not any(exception.includes(day) for exception in self.exceptions)

    def have_ended(self, moment: float, zone: tzinfo) -> bool:
        return self.until is not None and datetime.fromtimestamp(moment, zone).date() > self.until

    def gap_around(self, slot: float, zone: tzinfo) -> tuple[float, float] | None:
        """Return None if the slot is allowed, or else the first and last second of a span around it that is not."""
        local = datetime.fromtimestamp(slot, zone)
        second = local.hour * HOUR + local.minute * MINUTE + local.second
        if self.hours and not self.hours.includes(second):
            back, ahead = (second - self.hours.end) % DAY - 1, (self.hours.start - second) % DAY - 1
        elif not self.allows_day(local.date()):
            back, ahead = second, DAY - 1 - second
        else:
            return None
        return _short_of_clock_change(slot, -back, zone), _short_of_clock_change(slot, ahead, zone)


NO_RULES = Rules()


def _short_of_clock_change(moment: float, seconds: int, zone: tzinfo) -> float:
    """Move by `seconds`, or by fewer if the clocks change on the way."""
    offset = utc_offset(moment, zone)
    while utc_offset(moment + seconds, zone) != offset:
        seconds = int(seconds / 2)
    return moment + seconds


def holiday_problems(exceptions: Iterable[DayRange | Holidays], day: date | None = None) -> Iterator[str]:
    """Yield the reason for each place whose holidays cannot be looked up for a day, which is today by default."""
    for exception in exceptions:
        if isinstance(exception, Holidays):
            try:
                is_holiday(exception.place, day or datetime.now(UTC).date())
            except ValueError as error:
                yield str(error)


def format_rules(between: str | None, exceptions: Sequence[str], until: str | None) -> str:
    """Join a routine's three keys, each in canonical form, into words that `parse_rules` reads."""
    if not (between or exceptions or until):
        return ""
    values = {"between": between, "except": ", ".join(exceptions), "until": until}
    return "; ".join(f"{key} {value}" for key, value in values.items() if value)


@lru_cache(maxsize=1024)
def parse_rules(text: str) -> Rules:
    rules = NO_RULES
    for clause in filter(None, text.split("; ")):
        key, _, value = clause.partition(" ")
        if key == "between":
            rules = rules._replace(hours=parse_hours(value))
        elif key == "except":
            rules = rules._replace(exceptions=tuple(map(parse_exception, value.split(", "))))
        else:
            rules = rules._replace(until=parse_day(value))
    return rules


def parse_hours(text: str) -> Hours:
    ends = re.split("[-–—]| to | and ", text.lower().replace("24:00", "00:00"))
    if len(ends) != 2:
        raise ValueError(f"`{text}` is not a range of hours: write it like 09:00-18:00.")
    start, end = (hour * HOUR + minute * MINUTE for hour, minute in map(parse_time_of_day, ends))
    if start == end:
        raise ValueError(f"`{text}` starts when it ends: give two different times, or remove the key.")
    if end < start <= 12 * HOUR and re.fullmatch(r"[1-9](:[0-9]{2})?", ends[1].strip()):
        raise ValueError(f"`{text}` could end in the afternoon or the next morning: write it like 09:00-17:00.")
    return Hours(start, end)


def parse_exception(text: str) -> DayRange | Holidays:
    words = " ".join(text.lower().split())
    holidays = re.fullmatch(r"holidays? (?:in )?([a-z]{2,3}(?:-[\w ]{1,30})?)", words)
    if holidays:
        return Holidays(holidays[1].upper())
    days = re.fullmatch(rf"({_ISO_DAY})(?: ?(?:\.\.\.?|to|[-–]) ?({_ISO_DAY}))?", words)
    if not days:
        raise ValueError(
            f"`{text}` names no days to leave out: write it like 2027-12-24, 2027-08-01..2027-08-15 or `holidays ES`."
        )
    first, last = parse_day(days[1]), parse_day(days[2] or days[1])
    if first > last:
        raise ValueError(f"`{text}` runs backwards: write the earlier day first.")
    return DayRange(first, last)


def parse_day(text: str) -> date:
    """Parse a day in a file. Words like `friday` are refused, since they would mean another day at each reading."""
    try:
        if re.fullmatch(_ISO_DAY, text.strip()):
            day = date(*map(int, text.split("-")))
            if 1970 < day.year < 9999:
                return day
    except ValueError:
        pass
    raise ValueError(f"`{text}` is not a day: write it like 2027-06-30.")
