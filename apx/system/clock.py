"""Parsing and formatting times. Everywhere else in apx, a moment is a number of seconds since the epoch."""

import time
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY


def zone_named(name: str | None) -> tzinfo:
    """Return the zone with this IANA name, or the machine's zone if there is no name."""
    return ZoneInfo(name) if name else _local_zone()


def clear_local_zone_cache() -> None:
    _local_zone.cache_clear()


@cache
def _local_zone() -> tzinfo:
    import tzlocal

    try:
        return tzlocal.reload_localzone()
    except (LookupError, ValueError):
        # `TZ` may hold a POSIX rule such as `EST5`, which has no IANA name.
        return datetime.now(UTC).astimezone().tzinfo or UTC


def iso(moment: float | None, zone: tzinfo) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment, zone).isoformat(timespec="seconds")


def format_time(moment: float, zone: tzinfo) -> str:
    """Format a moment like `Mon 4 Jan 09:00`, with the year when it is not this one."""
    return _format_cached(moment, zone, _year_at(time.time() // MINUTE, zone))


@lru_cache(maxsize=8)
def _year_at(minute: float, zone: tzinfo) -> int:
    return datetime.fromtimestamp(minute * MINUTE, zone).year


@lru_cache(maxsize=2048)
def _format_cached(moment: float, zone: tzinfo, this_year: int) -> str:
    """Format a moment. The result is cached, since many routines in a long list share a slot."""
    local = datetime.fromtimestamp(moment, zone)
    year = "" if local.year == this_year else f" {local.year}"
    weekday, month, day, clock, _ = local.ctime().split()
    return f"{weekday} {day} {month}{year} {clock[:5]}"


def parse_moment(text: str, zone: tzinfo) -> float:
    """Parse any ISO 8601 date and time. One without an offset is taken to be in `zone`."""
    try:
        parsed = datetime.fromisoformat(text.strip().upper())
        if not 1970 <= parsed.year < 9999:
            raise ValueError
        if parsed.tzinfo is None:
            parsed = parsed.replace(tzinfo=zone)
        return parsed.timestamp()
    except (ValueError, OverflowError):
        raise ValueError(f"`{text}` is not a date and time: write it like 2027-03-01 09:00.") from None


def utc_offset(moment: float, zone: tzinfo) -> float:
    """Return how many seconds a zone's clocks are ahead of UTC at this moment."""
    return (datetime.fromtimestamp(moment, zone).utcoffset() or timedelta()).total_seconds()


def start_of_day(moment: float, zone: tzinfo) -> float:
    return datetime.fromtimestamp(moment, zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0).timestamp()


def next_midnight(moment: float, zone: tzinfo) -> float:
    return start_of_day(start_of_day(moment, zone) + DAY + 12 * HOUR, zone)
