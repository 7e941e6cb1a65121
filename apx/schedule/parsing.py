"""Reading a schedule as people write it. Every refusal is a ValueError that says how to fix it."""

import re
from collections.abc import Collection
from datetime import datetime
from functools import lru_cache

from apx.schedule.cron import MACROS, Cron, parse_cron
from apx.schedule.durations import format_duration, parse_duration, parse_time_of_day
from apx.schedule.kinds import Interval, Manual, Once, Schedule
from apx.system.clock import MINUTE

SHORTEST_INTERVAL = 5 * MINUTE
LONGEST_TEXT = 1000
DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_GROUPS = {"daily": range(7), "weekdays": range(5), "weekends": range(5, 7)}
_SYNONYMS = {"day": "daily", "everyday": "daily", "weekday": "weekdays", "weekend": "weekends"}


@lru_cache(maxsize=1024)
def parse(written: str) -> Schedule:
    if len(written) > LONGEST_TEXT:
        raise ValueError(f"This schedule is too long: the limit is {LONGEST_TEXT:,} characters.")
    text = " ".join(written.lower().split())
    if text == "manual":
        return Manual()
    if text.startswith("once "):
        return _once(text.removeprefix("once ").removeprefix("at ").removeprefix("on "))
    if " at " in text:
        names, clock = text.split(" at ", 1)
        return _days_and_time(names.removeprefix("every ").removeprefix("on "), clock)
    if re.fullmatch("[Ee]very [0-9]+ ?M", written.strip()):
        raise ValueError(f"`{written}` could be minutes or months: write `m` for minutes, or use cron for months.")
    if text.startswith("every "):
        return _interval(text.removeprefix("every "))
    if re.match("[0-9]{4}-", text):
        raise ValueError(f"`{written}` is a date: write `once at {written}`.")
    if re.match("[0-9*@]", text):
        return parse_cron(text)
    raise ValueError(
        f"`{written}` is not a schedule: write it like `weekdays at 08:30`, `every 2h`, "
        '`once at 2027-03-01 09:00` or "30 8 * * 1-5".'
    )


def days_at(days: Collection[int], hour: int, minute: int) -> str:
    """The canonical text for these days (Monday is 0) at this time."""
    group = next((name for name, members in _DAY_GROUPS.items() if set(members) == set(days)), None)
    return f"{group or ', '.join(DAY_NAMES[day][:3] for day in sorted(days))} at {hour:02}:{minute:02}"


@lru_cache(maxsize=2048)
def in_words(text: str) -> str:
    """Cron is put into words; every other kind is words already."""
    if not isinstance(cron := parse(text), Cron) or " at " in text:
        return text
    if len(cron.minutes) == len(cron.hours) == 1 and (len(cron.days), len(cron.months)) == (31, 12):
        days = range(7) if cron.either_day else [(day - 1) % 7 for day in cron.weekdays]
        return days_at(days, cron.hours[0], cron.minutes[0])
    from cronsim import CronSimError
    from cronsim.explain import explain

    try:
        words = explain(MACROS.get(text, text))
    except CronSimError:
        return text
    return words[0].lower() + words[1:]


def _once(text: str) -> Once:
    try:
        day, _, clock = text.replace(" at ", " ").partition(" ")
        if re.fullmatch(r"[0-9]{1,2}(:[0-9]{2})? ?([ap]m)?", clock):
            clock = "{:02}:{:02}".format(*parse_time_of_day(clock))
        at = datetime.fromisoformat(f"{day} {clock}".strip().upper()).replace(microsecond=0)
        if not 1970 < at.year < 9999:
            raise ValueError
    except ValueError:
        raise ValueError(f"`{text}` is not a date and time: write it like `once at 2027-03-01 09:00`.") from None
    return Once(f"once at {at.isoformat(' ', 'seconds' if at.second else 'minutes')}", at)


def _interval(text: str) -> Interval:
    seconds = parse_duration(f"1 {text}" if text in ("minute", "hour", "day", "week") else text)
    if seconds < SHORTEST_INTERVAL:
        raise ValueError(f"`every {text}` is too often: the shortest interval is 5 minutes.")
    return Interval(f"every {format_duration(seconds)}", seconds)


def _days_and_time(names: str, clock: str) -> Cron:
    words = re.findall(r"[^\s,&]+", re.sub(" ?[-–] ?| to ", "-", names))
    days = {day for word in words if word != "and" for day in _days(word)}
    if not days:
        raise ValueError(f"`{names}` names no day: use daily, weekdays, weekends, or names like `mon, thu`.")
    hour, minute = parse_time_of_day(clock)
    weekdays = ",".join(str((day + 1) % 7) for day in sorted(days))
    return parse_cron(f"{minute} {hour} * * {weekdays}", days_at(days, hour, minute))


def _days(word: str) -> Collection[int]:
    if group := _DAY_GROUPS.get(_SYNONYMS.get(word, word)):
        return group
    start, _, end = word.partition("-")
    first, last = _day(start), _day(end or start)
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(DAY_NAMES):
        if len(word) >= 3 and f"{name}s".startswith(word):
            return number
    raise ValueError(f"`{word}` is not a day: use daily, weekdays, weekends, or names like `mon, thu`.")
