"""Other tools' schedules, as apx writes them, with a note wherever the slots differ."""

import re
import time
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from apx import schedule
from apx.importers.job import CannotImportError, Job
from apx.schedule.durations import format_duration
from apx.schedule.parsing import MIN_INTERVAL
from apx.spec.fields import canonical_zone_name
from apx.system.clock import MINUTE, zone_named
from apx.system.text import one_line

_FIELD_SIZES = (60, 24, 31, 12, 7)
_LONG_NAME = re.compile(r"\b(sun|mon|tue|wed|thu|fri|sat|jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)[a-z]{2,6}\b")
_WEEKS_OF_MONTH = {"1-7": 1, "8-14": 2, "15-21": 3, "22-28": 4}


def set_zone(job: Job, name: str) -> None:
    """Set the job's time zone. Without a name, it is the machine's."""
    job.uses_machine_zone = not name
    if name:
        try:
            job.keys["timezone"] = canonical_zone_name(name)
        except ValueError as error:
            raise CannotImportError(str(error)) from None


def zone_of(job: Job) -> tzinfo:
    if "timezone" in job.keys:
        return ZoneInfo(job.keys["timezone"])
    return zone_named(None)


def set_schedule(job: Job, text: str) -> None:
    try:
        job.keys["schedule"] = schedule.parse(text).text
    except ValueError as error:
        raise CannotImportError(str(error)) from None


def set_vixie_cron(job: Job, expression: str) -> None:
    fields = _LONG_NAME.sub(r"\1", expression.lower()).split()
    if len(fields) == len(_FIELD_SIZES):
        fields = [_without_long_step(job, field, size) for field, size in zip(fields, _FIELD_SIZES, strict=True)]
    set_schedule(job, " ".join(fields))


def set_library_cron(job: Job, expression: str, *, seconds_at: int) -> None:
    """Translate the cron of croner and croniter. `seconds_at` is where a sixth field, for seconds, goes."""
    fields = expression.lower().replace("?", "*").split()
    if len(fields) == 7 and fields[6] == "*":
        fields.pop()
    if len(fields) == 6:
        seconds = fields.pop(seconds_at)
        if not seconds.isdecimal():
            job.note(f"It ran on the seconds `{seconds}` of each of its minutes, and now runs once in each.")
        elif seconds.strip("0"):
            job.note(f"It runs {seconds} seconds earlier: slots fall on the minute.")
    if len(fields) == 5:
        minutes, hours, dates, months, weekdays = fields
        dates, weekdays = _day_fields(dates, weekdays)
        fields = [_unwrapped(minutes, last=59), _unwrapped(hours, last=23), dates, months, weekdays]
    set_vixie_cron(job, " ".join(fields))


def set_interval(job: Job, seconds: float | None, known_slot: float | None = None) -> None:
    """Set an interval, in step with a past or a coming slot if the tool has recorded one."""
    if not seconds:
        raise CannotImportError("Its schedule does not say how often.")
    whole = max(1, round(seconds))
    if whole >= MIN_INTERVAL:
        set_schedule(job, f"every {whole}s")
        if known_slot is not None:
            now = int(time.time())
            job.interval_start = now - (now - int(known_slot)) % whole
        return
    # Only cron can be as frequent as this.
    minutes = max(1, round(whole / MINUTE))
    set_schedule(job, "* * * * *" if minutes == 1 else f"*/{minutes} * * * *")
    job.note(f"It ran every {format_duration(whole)}, and now runs every {minutes}m, by the clock.")


def set_once(job: Job, moment: str, assumed_zone: tzinfo) -> None:
    """Set a single slot, from ISO 8601 or from milliseconds since 1970."""
    try:
        if re.fullmatch(r"[0-9]{11,}", moment):
            at = datetime.fromtimestamp(int(moment) / 1000, UTC)
        else:
            at = datetime.fromisoformat(moment.strip().upper())
        at = at.replace(tzinfo=at.tzinfo or assumed_zone, microsecond=0)
        has_passed = at.timestamp() <= time.time()
    except (ValueError, OverflowError, OSError):
        raise CannotImportError(f"`{one_line(moment)}` is not a date and time like 2027-03-01T09:00.") from None
    if has_passed:
        raise CannotImportError(f"It was to run once, at {at.isoformat(' ', 'minutes')}, which has passed.")
    set_schedule(job, f"once at {at.isoformat()}")


def recorded_slot(moment: str) -> float | None:
    """Read a time from a tool's bookkeeping, which is no reason to refuse a job."""
    try:
        return datetime.fromisoformat(moment).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def slots_of(job: Job) -> schedule.Slots:
    return schedule.Slots(schedule.parse(job.keys["schedule"]), zone_of(job), job.interval_start or int(time.time()))


def _without_long_step(job: Job, field: str, size: int) -> str:
    """Shorten a step that is longer than its field, since such a step never gets past the first value."""
    match = re.fullmatch(r"\*/([0-9]{1,9})", field)
    if not match or int(match[1]) <= size:
        return field
    job.note(f"`{field}` never skipped more than {size}, so it is now `*/{size}`, which has the same slots.")
    return f"*/{size}"


def _unwrapped(field: str, *, last: int) -> str:
    """Write a range that wraps around, like the hours `22-2`, as two."""

    def split(match: re.Match[str]) -> str:
        if int(match[1]) <= int(match[2]):
            return match[0]
        return f"{match[1]}-{last},0-{match[2]}"

    return re.sub(r"\b([0-9]{1,2})-([0-9]{1,2})(?![0-9/])", split, field)


def _day_fields(dates: str, weekdays: str) -> tuple[str, str]:
    """Give the two day fields their meaning in these libraries, where only a bare `*` leaves a field unrestricted."""
    weekdays = re.sub(r"\bl([0-7])\b", r"\1l", weekdays).replace("#l", "l")
    must_match_both = weekdays.startswith("+")
    weekdays = weekdays.removeprefix("+")
    if "*" in (dates, weekdays):
        return dates, weekdays
    if not must_match_both:
        return dates.replace("*", "1-31"), weekdays.replace("*", "0-6")
    if dates.startswith("*") or weekdays.startswith("*"):
        return dates, weekdays
    if dates in _WEEKS_OF_MONTH and re.fullmatch(r"[\w,]+", weekdays):
        return "*", ",".join(f"{day}#{_WEEKS_OF_MONTH[dates]}" for day in weekdays.split(","))
    raise CannotImportError(
        f"It runs only when the date `{dates}` falls on the weekday `{weekdays}`: apx has no equal."
    )
