"""Reading a schedule as people write it. Every refusal is a ValueError that says how to fix it."""

import re
from datetime import datetime
from functools import lru_cache

from apx.schedule.cron import MACROS, Cron, parse_cron
from apx.schedule.durations import format_duration, parse_duration, parse_time_of_day
from apx.schedule.kinds import Interval, Manual, Once, Schedule, Several, parts_of
from apx.schedule.words import format_days, parse_days_and_times
from apx.system.clock import MINUTE

MIN_INTERVAL = 5 * MINUTE
MAX_SCHEDULE_LENGTH = 1000
_MIDNIGHT = "at 00:00"
_LOOKS_LIKE_CRON = re.compile("(?![0-9]{4}-|[0-9]+(st|nd|rd|th))[0-9*@]")


# Applying reads each schedule at several stages, so the cache must hold those of a large project.
@lru_cache(maxsize=16_384)
def parse(written: str) -> Schedule:
    """Parse one schedule, or several with semicolons between them."""
    _check_length(written)
    if ";" in written:
        return _parse_list(written)
    text = " ".join(written.lower().split())
    if _LOOKS_LIKE_CRON.match(text) and " at " not in text:
        return parse_cron(text)
    if text == "manual":
        return Manual()
    if text.startswith("once "):
        return _parse_once(text.removeprefix("once ").removeprefix("at ").removeprefix("on "))
    if " at " in text:
        schedule = parse_days_and_times(text)
        _check_length(schedule.text)
        return schedule
    if re.search("^monthly|of (the )?month$|^every other", text):
        raise ValueError(f"`{written}` needs a day and a time, like `monthly on the 15th at 09:00`.")
    if re.fullmatch("[Ee]very [0-9]+ ?M", written.strip()):
        raise ValueError(f"`{written}` could be minutes or months: write `m`, or `monthly on the 1st at 09:00`.")
    if text.startswith("every "):
        return _parse_interval(text.removeprefix("every "))
    if re.match("[0-9]{4}-", text):
        raise ValueError(f"`{written}` is a date: write `once at {written}`.")
    raise ValueError(
        f"`{written}` is not a schedule: write it like `weekdays at 08:30`, `every 2h`, "
        '`once at 2027-03-01 09:00` or "30 8 * * 1-5".'
    )


def _parse_list(written: str) -> Schedule:
    found = {each.text: each for each in map(parse, filter(str.strip, written.split(";")))}
    if len(found) == 1:
        return found.popitem()[1]
    if not found or "manual" in found:
        raise ValueError(f"`{written}` is not a list of schedules: each one in it must have slots.")
    text = "; ".join(found)
    _check_length(text)
    return Several(text, tuple(part for each in found.values() for part in parts_of(each)))


def _check_length(text: str) -> None:
    if len(text) > MAX_SCHEDULE_LENGTH:
        raise ValueError(f"This schedule is too long: the limit is {MAX_SCHEDULE_LENGTH:,} characters.")


@lru_cache(maxsize=2048)
def describe_schedule(text: str) -> str:
    """Describe a cron schedule in words. Every other kind is words already, and is returned as it is."""
    if ";" in text:
        return "; ".join(map(describe_schedule, text.split("; ")))
    cron = parse(text)
    if not isinstance(cron, Cron) or " at " in text:
        return text
    expression = MACROS.get(text, text)
    if len(cron.minutes) > 1 or len(cron.hours) > 1:
        return _explain(expression)
    # Many lines differ only in their time of day, so the words for the days are found once for them all.
    _, _, day_fields = expression.split(" ", 2)
    words = _describe_at_midnight(day_fields)
    if _MIDNIGHT not in words:
        return text
    return words.replace(_MIDNIGHT, f"at {cron.hours[0]:02}:{cron.minutes[0]:02}")


@lru_cache(maxsize=1024)
def _describe_at_midnight(day_fields: str) -> str:
    expression = f"0 0 {day_fields}"
    days = parse_cron(expression.lower()).days
    if days.is_weekly:
        return f"{format_days([(day - 1) % 7 for day in days.weekdays])} {_MIDNIGHT}"
    return _explain(expression)


def _explain(expression: str) -> str:
    from cronsim import CronSimError
    from cronsim.explain import explain

    try:
        words = explain(expression)
    except CronSimError:
        return expression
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
