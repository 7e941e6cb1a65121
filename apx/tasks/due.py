"""Due dates as people type them. Every refusal is a ValueError that says how to fix it."""

import calendar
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
_LONGEST = 100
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
    if len(text) > _LONGEST:
        raise ValueError(f"This due date is too long: the limit is {_LONGEST} characters.")
    if match := _NUMBERED_DATE.fullmatch(text):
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
    """`25/12` and `12/25` can each be only one day."""
    month, day = sorted((int(match["first"]), int(match["second"])))
    if month != day <= len(_MONTH_NAMES):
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
    if match := _DAY_THEN_CLOCK.fullmatch(text) or _CLOCK_THEN_DAY.fullmatch(text):
        return Due(_moment(match["day"], match["clock"] or match["bare"], now, zone))
    if re.fullmatch(r"in .*[0-9 ](s|m|h|secs?|mins?|hrs?|seconds?|minutes?|hours?)", text):
        return Due(now + parse_duration(text.removeprefix("in ")))
    day = _day(text, today)
    return Due(next_midnight(datetime.combine(day, time(12), zone).timestamp(), zone) - 1, day.isoformat())


def _moment(day_text: str | None, clock: str, now: float, zone: tzinfo) -> float:
    """A time alone, or with a weekday, is the next one to come. Midnight ends its day."""
    hour, minute = parse_time_of_day(clock)
    if day_text == "tonight" and 0 < hour < 12 and "a" not in clock:
        hour += 12
    day = _day(day_text or "today", datetime.fromtimestamp(now, zone).date()) + timedelta(days=clock == "midnight")
    moment = datetime.combine(day, time(hour, minute), zone)
    if moment.timestamp() <= now and (not day_text or _number_of(day_text, DAY_NAMES) is not None):
        moment += timedelta(days=7 if day_text else 1)
    return moment.timestamp()


def _day(text: str, today: date) -> date:
    if text in _DAYS_AHEAD:
        return today + timedelta(days=_DAYS_AHEAD[text])
    if match := re.fullmatch(r"next month|in ([0-9]{1,3}) months?", text):
        year, month = divmod(today.year * 12 + today.month - 1 + int(match[1] or 1), 12)
        return date(year, month + 1, min(today.day, calendar.monthrange(year, month + 1)[1]))
    if text == "end of month":
        return today.replace(day=calendar.monthrange(today.year, today.month)[1])
    if text.startswith("in "):
        days, odd_seconds = divmod(parse_duration(text.removeprefix("in ")), DAY)
        return today + timedelta(days=days + bool(odd_seconds))
    if (weekday := _number_of(re.sub("^(this|next) ", "", text), DAY_NAMES)) is not None:
        return today + timedelta(days=(weekday - today.weekday()) % 7 or 7 * text.startswith("next "))
    if match := re.fullmatch(r"([0-9]{4})[/.-]([0-9]{1,2})[/.-]([0-9]{1,2})", text):
        return date(*map(int, match.groups()))
    return _named_date(text, today)


def _named_date(text: str, today: date) -> date:
    """Without a year, the next one to come. A weekday in front must agree with it."""
    first, _, others = text.partition(" ")
    weekday = _number_of(first, DAY_NAMES)
    for pattern in _NAMED_DATES:
        match = pattern.fullmatch(text if weekday is None else others)
        if match and (month := _number_of(match["month"], _MONTH_NAMES)) is not None:
            has_passed = (month + 1, int(match["day"])) < (today.month, today.day)
            day = date(int(match["year"] or today.year + has_passed), month + 1, int(match["day"]))
            if weekday in (None, day.weekday()):
                return day
    raise ValueError(text)


def _number_of(word: str, names: tuple[str, ...]) -> int | None:
    return next((number for number, name in enumerate(names) if len(word) >= 3 and name.startswith(word)), None)
