"""Schedules in words that name days and times, such as `weekdays at 08:30` or `last day of month at 18:00`."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

from apx.schedule.cron import Cron
from apx.schedule.days import EVERY_WEEKDAY, LAST, MONDAY_TO_FRIDAY, Days, Nth
from apx.schedule.durations import parse_time_of_day
from apx.schedule.kinds import Several
from apx.schedule.rules import parse_day

DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
POSITIONS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "last": LAST}
_DAY_GROUPS = {"daily": range(7), "weekdays": range(5), "weekends": range(5, 7)}
_SYNONYMS = {"day": "daily", "everyday": "daily", "weekday": "weekdays", "weekend": "weekends"}
_SUFFIXES = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_MONTH_FILLERS = {"monthly", "month", "every", "each", "on", "of", "the"}


def parse_days_and_times(text: str) -> Cron | Several:
    """Parse lower-case text that has ` at ` in it."""
    text, first_day = _take_first_day(text)
    names, _, clocks = text.partition(" at ")
    names = names.removeprefix("every ").removeprefix("on ")
    if names.startswith("other "):
        days, words = _parse_alternate_weeks(names.removeprefix("other "), first_day)
        ending = f" from {days.alternate_from}"
    elif first_day:
        raise ValueError("`from` is for alternate weeks, like `every other tuesday at 19:00 from 2027-01-05`.")
    else:
        parse_days = _parse_monthly if "month" in names else _parse_weekly
        days, words = parse_days(names)
        ending = ""
    times = sorted({parse_time_of_day(clock) for clock in re.split(",? (?:and|&) (?:at )?|,", clocks)})
    canonical = f"{words} at {', '.join(f'{hour:02}:{minute:02}' for hour, minute in times)}{ending}"
    hours_by_minute = defaultdict(list)
    for hour, minute in times:
        hours_by_minute[minute].append(hour)
    parts = [Cron(canonical, (minute,), tuple(hours), days, True) for minute, hours in hours_by_minute.items()]
    if len(parts) == 1:
        return parts[0]
    return Several(canonical, tuple(parts))


def format_days(days: Collection[int]) -> str:
    """Return the canonical words for these days of the week. Monday is 0."""
    for group, members in _DAY_GROUPS.items():
        if set(members) == set(days):
            return group
    return ", ".join(DAY_NAMES[day][:3] for day in sorted(days))


def ordinal(number: int) -> str:
    return f"{number}{_SUFFIXES.get(number, 'th')}"


def _take_first_day(text: str) -> tuple[str, str]:
    match = re.search(r",? (?:from|starting(?: on)?) (\S+)", text)
    if not match:
        return text, ""
    return text[: match.start()] + text[match.end() :], match[1]


def _split(names: str) -> list[str]:
    return [word for word in re.findall(r"[^\s,&]+", re.sub(" ?[-–] ?| to ", "-", names)) if word != "and"]


def _cron_weekdays(days: Collection[int]) -> tuple[int, ...]:
    return tuple(sorted((day + 1) % 7 for day in days))


@lru_cache(maxsize=256)
def _parse_weekly(names: str) -> tuple[Days, str]:
    if any(word in POSITIONS for word in _split(names)):
        raise ValueError(f"`{names}` needs `of month` after it, like `first monday of month at 09:00`.")
    days = _parse_weekdays(names)
    return Days(weekdays=_cron_weekdays(days)), format_days(days)


def _parse_alternate_weeks(names: str, first_day: str) -> tuple[Days, str]:
    if names in ("day", "weekday", "week", "month"):
        raise ValueError(f"`every other {names}` is not a schedule: name a day, like `every other tuesday`.")
    days = _parse_weekdays(names)
    if not first_day:
        raise ValueError(f"`every other {names}` needs its first day: end it with a date, like `from 2027-01-05`.")
    first = parse_day(first_day)
    words = ", ".join(DAY_NAMES[day] for day in sorted(days))
    if first.weekday() not in days:
        raise ValueError(f"`{first}` is a {DAY_NAMES[first.weekday()]}: give the date of the first {words}.")
    return Days(weekdays=_cron_weekdays(days), alternate_from=first), f"every other {words}"


def _parse_monthly(names: str) -> tuple[Days, str]:
    words = [word for word in _split(names) if word not in _MONTH_FILLERS]
    invalid = ValueError(
        f"`{names}` names no day of the month: write it like `monthly on the 15th`, `last day of month` "
        "or `first monday of month`."
    )
    kind = "day"
    if words and _position(words[-1]) is None:
        kind = words.pop()
    positions = {_position(word) or 0 for word in words}
    if not positions or 0 in positions or max(positions) > (31 if kind == "day" else 5):
        raise invalid
    numbers = sorted(positions - {LAST})
    last = [LAST] if LAST in positions else []
    if kind == "day":
        days = Days(tuple(numbers), nth_dates=tuple(Nth(LAST, EVERY_WEEKDAY) for _ in last))
        if not numbers:
            return days, "last day of month"
        return days, f"monthly on the {', '.join([*map(ordinal, numbers), *('last day' for _ in last)])}"
    weekdays: tuple[int, ...] = MONDAY_TO_FRIDAY
    if kind != "weekday":
        day = _parse_weekday(kind)
        kind, weekdays = DAY_NAMES[day], _cron_weekdays([day])
    days = Days((), nth_dates=tuple(Nth(position, weekdays) for position in numbers + last))
    return days, f"{', '.join(word for word, position in POSITIONS.items() if position in positions)} {kind} of month"


def _position(word: str) -> int | None:
    match = re.fullmatch("([0-9]{1,2})(?:st|nd|rd|th)?", word)
    if match:
        return int(match[1])
    return POSITIONS.get(word)


def _parse_weekdays(names: str) -> set[int]:
    days = {day for word in _split(names) for day in _parse_weekday_range(word)}
    if not days:
        raise ValueError(f"`{names}` names no day: use daily, weekdays, weekends, or names like `mon, thu`.")
    return days


def _parse_weekday_range(word: str) -> Collection[int]:
    group = _DAY_GROUPS.get(_SYNONYMS.get(word, word))
    if group:
        return group
    start, _, end = word.partition("-")
    first, last = _parse_weekday(start), _parse_weekday(end or start)
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _parse_weekday(word: str) -> int:
    for number, name in enumerate(DAY_NAMES):
        if len(word) >= 3 and f"{name}s".startswith(word):
            return number
    raise ValueError(f"`{word}` is not a day: use daily, weekdays, weekends, or names like `mon, thu`.")
