"""Reading a schedule as people write it. Every refusal is a ValueError that says how to fix it."""

import re
from collections.abc import Collection
from datetime import datetime
from functools import lru_cache

from apx.schedule.cron import MACROS, Cron, parse_cron
from apx.schedule.durations import format_duration, parse_duration, parse_time_of_day
from apx.schedule.kinds import Interval, Manual, Once, Schedule
from apx.system.clock import MINUTE

MIN_INTERVAL = 5 * MINUTE
MAX_SCHEDULE_LENGTH = 1000
DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_GROUPS = {"daily": range(7), "weekdays": range(5), "weekends": range(5, 7)}
_SYNONYMS = {"day": "daily", "everyday": "daily", "weekday": "weekdays", "weekend": "weekends"}


@lru_cache(maxsize=1024)
def parse(written: str) -> Schedule:
    if len(written) > MAX_SCHEDULE_LENGTH:
        raise ValueError(f"This schedule is too long: the limit is {MAX_SCHEDULE_LENGTH:,} characters.")
    text = " ".join(written.lower().split())
    if text == "manual":
        return Manual()
    if text.startswith("once "):
        return _parse_once(text.removeprefix("once ").removeprefix("at ").removeprefix("on "))
    if " at " in text:
        names, clock = text.split(" at ", 1)
        return _parse_days_and_time(names.removeprefix("every ").removeprefix("on "), clock)
    if re.fullmatch("[Ee]very [0-9]+ ?M", written.strip()):
        raise ValueError(f"`{written}` could be minutes or months: write `m` for minutes, or use cron for months.")
    if text.startswith("every "):
        return _parse_interval(text.removeprefix("every "))
    if re.match("[0-9]{4}-", text):
        raise ValueError(f"`{written}` is a date: write `once at {written}`.")
    if re.match("[0-9*@]", text):
        return parse_cron(text)
    raise ValueError(
        f"`{written}` is not a schedule: write it like `weekdays at 08:30`, `every 2h`, "
        '`once at 2027-03-01 09:00` or "30 8 * * 1-5".'
    )


def format_days_at(days: Collection[int], hour: int, minute: int) -> str:
    """Return the canonical text for these days (Monday is 0) at this time."""
    clock = f"{hour:02}:{minute:02}"
    for group, members in _DAY_GROUPS.items():
        if set(members) == set(days):
            return f"{group} at {clock}"
    names = ", ".join(DAY_NAMES[day][:3] for day in sorted(days))
    return f"{names} at {clock}"


@lru_cache(maxsize=2048)
def describe_schedule(text: str) -> str:
    """Describe a cron schedule in words. Every other kind is words already, and is returned as it is."""
    cron = parse(text)
    if not isinstance(cron, Cron) or " at " in text:
        return text
    once_a_day = len(cron.minutes) == 1 and len(cron.hours) == 1
    every_date = len(cron.days) == 31 and len(cron.months) == 12
    if once_a_day and every_date:
        days = range(7) if cron.either_day else [(day - 1) % 7 for day in cron.weekdays]
        return format_days_at(days, cron.hours[0], cron.minutes[0])
    from cronsim import CronSimError
    from cronsim.explain import explain

    try:
        words = explain(MACROS.get(text, text))
    except CronSimError:
        return text
    return words[0].lower() + words[1:]


def _parse_once(text: str) -> Once:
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


def _parse_interval(text: str) -> Interval:
    is_bare_unit = text in ("minute", "hour", "day", "week")
    seconds = parse_duration(f"1 {text}" if is_bare_unit else text)
    if seconds < MIN_INTERVAL:
        raise ValueError(f"`every {text}` is too often: the shortest interval is 5 minutes.")
    return Interval(f"every {format_duration(seconds)}", seconds)


def _parse_days_and_time(names: str, clock: str) -> Cron:
    words = re.findall(r"[^\s,&]+", re.sub(" ?[-–] ?| to ", "-", names))
    days: set[int] = set()
    for word in words:
        if word != "and":
            days.update(_parse_days(word))
    if not days:
        raise ValueError(f"`{names}` names no day: use daily, weekdays, weekends, or names like `mon, thu`.")
    hour, minute = parse_time_of_day(clock)
    weekdays = ",".join(str((day + 1) % 7) for day in sorted(days))
    return parse_cron(f"{minute} {hour} * * {weekdays}", format_days_at(days, hour, minute))


def _parse_days(word: str) -> Collection[int]:
    group = _DAY_GROUPS.get(_SYNONYMS.get(word, word))
    if group:
        return group
    start, _, end = word.partition("-")
    first, last = _parse_day(start), _parse_day(end or start)
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _parse_day(word: str) -> int:
    for number, name in enumerate(DAY_NAMES):
        if len(word) >= 3 and f"{name}s".startswith(word):
            return number
    raise ValueError(f"`{word}` is not a day: use daily, weekdays, weekends, or names like `mon, thu`.")
