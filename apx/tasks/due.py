"""Parsing due dates as people type them. Every refusal is a ValueError that says how to fix it."""

import calendar
import math
import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from apx.schedule.durations import parse_duration, parse_time_of_day
from apx.schedule.parsing import DAY_NAMES
from apx.system.clock import DAY, next_midnight, parse_moment

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tonight": 0, "eod": 0, "end of day": 0, "tomorrow": 1, "next week": 7}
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


class Due(NamedTuple):
    moment: float
    day: str | None = None
    """The ISO date, when no time was given. The moment is then that day's last second."""


def parse_due(written: str, now: float, zone: tzinfo) -> Due:
    text = re.sub("^(by|on) ", "", " ".join(written.lower().replace(",", " ").split()))
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"This due date is too long: the limit is {_MAX_LENGTH} characters.")
    match = _NUMBERED_DATE.fullmatch(text)
    if match:
        text = _with_month_named(match, written)
    try:
        due = _parse(text, now, zone)
        if 1970 < datetime.fromtimestamp(due.moment, zone).year < 9999:
            return due
    except (ValueError, OverflowError):
        pass
    raise ValueError(
        f"`{written}` is not a due date: write it like 2027-03-01, `tomorrow 17:00`, `friday` or `in 3 days`."
    )


def _with_month_named(match: re.Match[str], written: str) -> str:
    """Rewrite a numeric date with its month's name, if it can be only one day, as `25/12` and `12/25` can."""
    month, day = sorted((int(match["first"]), int(match["second"])))
    if month != day and day <= len(_MONTH_NAMES):
        raise ValueError(f"`{written}` could put the day or the month first: write it like 2027-03-01 or `1 march`.")
    if not 1 <= month <= len(_MONTH_NAMES):
        return match[0]
    return f"{day} {_MONTH_NAMES[month - 1]} {match['year'] or ''}".strip() + (match["rest"] or "")


def _parse(text: str, now: float, zone: tzinfo) -> Due:
    text = re.sub("^in an? ", "in 1 ", text).replace("end of the ", "end of ")
    text = re.sub("^(?=[0-9]+ (minute|hour|day|week|month)s?$)", "in ", text)
    if re.fullmatch(r"[0-9-]{8,10}(t.+| [0-9:.]+ ?(z|[+-][0-9:]+)| [0-9]{2}:[0-9]{2}:[0-9.]+)", text):
        return Due(parse_moment(text, zone))
    today = datetime.fromtimestamp(now, zone).date()
    match = _DAY_THEN_CLOCK.fullmatch(text) or _CLOCK_THEN_DAY.fullmatch(text)
    if match:
        return Due(_parse_day_and_time(match["day"], match["clock"] or match["bare"], now, zone))
    if re.fullmatch(r"in .*[0-9 ](s|m|h|secs?|mins?|hrs?|seconds?|minutes?|hours?)", text):
        return Due(now + parse_duration(text.removeprefix("in ")))
    day = _parse_day(text, today)
    noon = datetime.combine(day, time(12), zone).timestamp()
    return Due(next_midnight(noon, zone) - 1, day.isoformat())


def _parse_day_and_time(day_text: str | None, clock: str, now: float, zone: tzinfo) -> float:
    """Parse a time of day with an optional day.

    A time alone, or with a weekday, means the next one to come. Midnight means the end of its day.
    """
    hour, minute = parse_time_of_day(clock)
    if day_text == "tonight" and 0 < hour < 12 and "a" not in clock:
        hour += 12
    day = _parse_day(day_text or "today", datetime.fromtimestamp(now, zone).date())
    if clock == "midnight":
        day += timedelta(days=1)
    moment = datetime.combine(day, time(hour, minute), zone)
    if moment.timestamp() <= now:
        if not day_text:
            moment += timedelta(days=1)
        elif _index_of(day_text, DAY_NAMES) is not None:
            moment += timedelta(days=7)
    return moment.timestamp()


def _parse_day(text: str, today: date) -> date:
    if text in _DAYS_AHEAD:
        return today + timedelta(days=_DAYS_AHEAD[text])
    match = re.fullmatch(r"next month|in ([0-9]{1,3}) months?", text)
    if match:
        year, month = divmod(today.year * 12 + today.month - 1 + int(match[1] or 1), 12)
        return date(year, month + 1, min(today.day, calendar.monthrange(year, month + 1)[1]))
    if text == "end of month":
        return today.replace(day=calendar.monthrange(today.year, today.month)[1])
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
