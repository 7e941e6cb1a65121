"""Reading dates as people type them, for `--due`, `--at`, `--until` and reminders.

Every refusal is a ValueError that says how to fix it.
"""

import calendar
import contextlib
import math
import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from apx.errors import UsageError
from apx.schedule.durations import parse_duration, parse_time_of_day
from apx.schedule.words import DAY_NAMES
from apx.system.clock import DAY, next_midnight, parse_moment, start_of_day

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "end of day": 0, "tomorrow": 1, "day after tomorrow": 2, "next week": 7}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_PARTS_OF_DAY = {"morning": "09:00", "afternoon": "15:00", "evening": "19:00", "night": "21:00"}
_PART_OF_DAY = re.compile(rf"(?:\b(?:this|in|at) )?\b({'|'.join(_PARTS_OF_DAY)})\b")
# Other ways to say the same, as patterns and their replacements, applied in order.
_REWORDINGS = (
    (r"^(by|on) |\bthe | o'?clock", ""),
    (r"^(eod|tonight)$", "end of day"),
    (r"\btonight\b", "today night"),
    (r"^end of this ", "end of "),
    (r"^(.+) from (now|today)$", r"in \1"),
    (r"\bhalf an hour$", "30 minutes"),
    (r"\ba fortnight\b", "2 weeks"),
    (r"\ba couple of ", "2 "),
    (r"^(in )?an? ", "in 1 "),
    (r"^(?=[0-9]+( (minute|hour|day|week|month|year)s?|[mhdw])$)", "in "),
)
_LAST_AFTERNOON_HOUR = 6
_FRIDAY, _SUNDAY = 4, 6
_MAX_LENGTH = 100
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::00)?(?: ?[ap]\.?m\.?)?|[0-9]{1,2}(?:\.[0-9]{2})? ?[ap]\.?m\.?|noon|midnight"
_DAY_THEN_CLOCK = re.compile(rf"(?:(?P<day>.*?) )??(?:at (?P<bare>[0-9]{{1,2}})|(?:at )?(?P<clock>{_CLOCK}))")
_CLOCK_THEN_DAY = re.compile(rf"(?:at )?(?P<clock>{_CLOCK}) (?:on )?(?P<day>.+)")
_DAY_OF_MONTH = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?: (?P<year>[0-9]{4}))?"
# With a dot it needs a year, because `9.30` is a time to many.
_NUMBERED_DATE = re.compile(
    r"(?P<first>[0-9]{1,2})(?P<mark>[/-]|\.(?=[0-9]+\.))(?P<second>[0-9]{1,2})"
    r"(?:(?P=mark)(?P<year>[0-9]{2,4}))?(?P<rest> .*)?"
)
_NAMED_DATES = (
    re.compile(rf"{_DAY_OF_MONTH} (?:of )?(?P<month>[a-z]+)\.?{_YEAR}"),
    re.compile(rf"(?P<month>[a-z]+)\.? {_DAY_OF_MONTH}{_YEAR}"),
)


class AmbiguousDateError(ValueError):
    """The words are a date, but could mean either of two."""


class Due(NamedTuple):
    moment: float
    day: str | None = None
    """The ISO date, when no time was given. The moment is then that day's last second."""


def parse_due(written: str, now: float, zone: tzinfo) -> Due:
    if len(written) > _MAX_LENGTH:
        raise ValueError(f"This date is too long: the limit is {_MAX_LENGTH} characters.")
    text = _reword(written)
    match = _NUMBERED_DATE.fullmatch(text)
    if match:
        text = _with_month_named(match, written)
    try:
        due = _parse_iso(written, zone) or _parse(text, now, zone)
        if 1970 <= datetime.fromtimestamp(due.moment, zone).year < 9999:
            return due
    except AmbiguousDateError:
        raise
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"`{written}` is not a date: write it like 2027-03-01, `tomorrow 17:00`, `friday` or `in 3 days`.")


def parse_boundary(written: str, now: float, zone: tzinfo) -> float:
    """Read where a span of time starts or stops. A day means its start, unless the words are for an end."""
    due = parse_due(written, now, zone)
    if not due.day:
        return due.moment
    if _reword(written).startswith("end of "):
        return due.moment + 1
    return start_of_day(due.moment, zone)


def parse_end(written: str, now: float, zone: tzinfo) -> float:
    """Read when something that starts now, such as a pause, is to stop."""
    try:
        end = parse_boundary(written, now, zone)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if end <= now:
        raise UsageError(f"{written} has passed: give a time to come.")
    return end


def _reword(written: str) -> str:
    text = " ".join(written.lower().replace(",", " ").split())
    for number, word in enumerate(_NUMBERS, 1):
        text = re.sub(rf"\b{word}\b", str(number), text)
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    return text


def _with_month_named(match: re.Match[str], written: str) -> str:
    """Rewrite a numeric date with its month's name, if it can be only one day, as `25/12` and `12/25` can."""
    month, day = sorted((int(match["first"]), int(match["second"])))
    if month != day and day <= len(_MONTH_NAMES):
        raise AmbiguousDateError(
            f"`{written}` could put the day or the month first: write it like 2027-03-01 or `1 march`."
        )
    if not 1 <= month <= len(_MONTH_NAMES):
        return match[0]
    year = match["year"] or ""
    if len(year) == 2:
        year = f"20{year}"
    return f"{day} {_MONTH_NAMES[month - 1]} {year}".strip() + (match["rest"] or "")


def _parse_iso(written: str, zone: tzinfo) -> Due | None:
    with contextlib.suppress(ValueError):
        return _whole_day(date.fromisoformat(written.strip().upper()), zone)
    with contextlib.suppress(ValueError):
        return Due(parse_moment(written, zone))
    return None


def _parse(text: str, now: float, zone: tzinfo) -> Due:
    iso = _parse_iso(text, zone)
    if iso:
        return iso
    part_of_day = ""
    match = _PART_OF_DAY.search(text)
    if match:
        part_of_day = match[1]
        text = " ".join(text.replace(match[0], "").split())
        if match[0].startswith("this "):
            text = f"today {text}".strip()
    match = _DAY_THEN_CLOCK.fullmatch(text) or _CLOCK_THEN_DAY.fullmatch(text)
    if match:
        return Due(_parse_day_and_time(match["day"], match["clock"] or match["bare"], part_of_day, now, zone))
    if part_of_day:
        return Due(_parse_day_and_time(text, _PARTS_OF_DAY[part_of_day], "", now, zone))
    if re.fullmatch(r"in .*[0-9 ](s|m|h|secs?|mins?|hrs?|seconds?|minutes?|hours?)", text):
        return Due(now + parse_duration(text.removeprefix("in ")))
    return _whole_day(_parse_day(text, datetime.fromtimestamp(now, zone).date()), zone)


def _whole_day(day: date, zone: tzinfo) -> Due:
    noon = datetime.combine(day, time(12), zone).timestamp()
    return Due(next_midnight(noon, zone) - 1, day.isoformat())


def _parse_day_and_time(day_text: str | None, clock: str, part_of_day: str, now: float, zone: tzinfo) -> float:
    """Parse a time of day with an optional day.

    A time alone, or with a weekday, means the next one to come. Midnight means the end of its day.
    """
    hour, minute = parse_time_of_day(clock)
    day = _parse_day(day_text or "today", datetime.fromtimestamp(now, zone).date())
    is_either_half = re.fullmatch(r"([1-9]|1[0-2])(:[0-9]{2})?", clock) is not None
    if is_either_half and not re.match("[0-9]{4}-", day_text or ""):
        # A schedule reads 5:30 on the 24-hour clock, and a person may well mean the afternoon.
        if ":" in clock and hour <= _LAST_AFTERNOON_HOUR and not part_of_day:
            raise AmbiguousDateError(
                f"`{clock}` could be the morning or the afternoon: write 0{clock} or {hour + 12}:{minute:02}."
            )
        hour = _likely_hour(hour, part_of_day)
    if clock == "midnight" or (part_of_day == "night" and day_text and hour < _LAST_AFTERNOON_HOUR):
        day += timedelta(days=1)
    moment = datetime.combine(day, time(hour, minute), zone)
    if moment.timestamp() <= now:
        if not day_text:
            moment += timedelta(days=1)
        elif _index_of(day_text, DAY_NAMES) is not None:
            moment += timedelta(days=7)
    return moment.timestamp()


def _likely_hour(hour: int, part_of_day: str) -> int:
    """Place an hour from 1 to 12, written with no `am`, `pm` or leading zero, on the 24-hour clock."""
    if part_of_day == "morning":
        return hour
    if part_of_day == "night" and hour % 12 < _LAST_AFTERNOON_HOUR:
        return hour % 12
    if part_of_day or hour <= _LAST_AFTERNOON_HOUR:
        return hour % 12 + 12
    return hour


def _parse_day(text: str, today: date) -> date:
    if text in _DAYS_AHEAD:
        return today + timedelta(days=_DAYS_AHEAD[text])
    match = re.fullmatch(r"(?:next|in ([0-9]{1,3})) (month|year)s?", text)
    if match:
        return _add_months(today, int(match[1] or 1) * (12 if match[2] == "year" else 1))
    if text.startswith("end of "):
        return _parse_end(text.removeprefix("end of "), today)
    match = re.fullmatch(r"([0-9]{1,2})(?:st|nd|rd|th)", text)
    if match:
        return _next_day_numbered(int(match[1]), today)
    if text.startswith("in "):
        days = math.ceil(parse_duration(text.removeprefix("in ")) / DAY)
        return today + timedelta(days=days)
    weekday = _index_of(re.sub("^(this|next) ", "", text), DAY_NAMES)
    if weekday is not None:
        days = (weekday - today.weekday()) % 7
        if days == 0 and text.startswith("next "):
            days = 7
        return today + timedelta(days=days)
    match = re.fullmatch(r"([0-9]{4})[/.-]([0-9]{1,2})[/.-]([0-9]{1,2})", text)
    if match:
        return date(*map(int, match.groups()))
    return _parse_named_date(text, today)


def _add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _parse_end(period: str, today: date) -> date:
    """Return the last day of a period. A week ends on Friday or, once that has passed, on Sunday."""
    weekday = today.weekday()
    if period == "week":
        last = _FRIDAY if weekday <= _FRIDAY else _SUNDAY
        return today + timedelta(days=last - weekday)
    if period == "next week":
        return today + timedelta(days=7 + _FRIDAY - weekday)
    if period == "year":
        return date(today.year, 12, 31)
    if period == "month":
        day = today
    elif period == "next month":
        day = _add_months(today, 1)
    else:
        day = _parse_named_date(f"28 {period}", today.replace(day=1))
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def _next_day_numbered(number: int, today: date) -> date:
    for offset in range(62):
        day = today + timedelta(days=offset)
        if day.day == number:
            return day
    raise ValueError(number)


def _parse_named_date(text: str, today: date) -> date:
    """Parse a date such as `1 march`. Without a year it is the next to come. A weekday in front must agree with it."""
    first, _, others = text.partition(" ")
    weekday = _index_of(first, DAY_NAMES)
    date_text = text if weekday is None else others
    for pattern in _NAMED_DATES:
        match = pattern.fullmatch(date_text)
        if not match:
            continue
        month_index = _index_of(match["month"], _MONTH_NAMES)
        if month_index is None:
            continue
        month, day_of_month = month_index + 1, int(match["day"])
        if match["year"]:
            year = int(match["year"])
        elif (month, day_of_month) < (today.month, today.day):
            year = today.year + 1
        else:
            year = today.year
        day = date(year, month, day_of_month)
        if weekday in (None, day.weekday()):
            return day
    raise ValueError(text)


def _index_of(word: str, names: tuple[str, ...]) -> int | None:
    """Return the index of the name that `word` spells or abbreviates to three letters or more."""
    if len(word) < 3:
        return None
    for index, name in enumerate(names):
        if name.startswith(word):
            return index
    return None
