"""Moments are seconds since the epoch everywhere in apx. This is where they meet people."""

from datetime import UTC, datetime, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY


def zone_named(name: str | None) -> tzinfo:
    """The zone with this IANA name, or the machine's."""
    return ZoneInfo(name) if name else _machines_zone()


def forget_machines_zone() -> None:
    _machines_zone.cache_clear()


@cache
def _machines_zone() -> tzinfo:
    import tzlocal

    try:
        return tzlocal.reload_localzone()
    except (LookupError, ValueError):
        # `TZ` may hold a POSIX rule such as `EST5`, which has no IANA name.
        return datetime.now(UTC).astimezone().tzinfo or UTC


def iso(moment: float | None, zone: tzinfo) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, zone).isoformat(timespec="seconds")


def friendly(moment: float, zone: tzinfo) -> str:
    """Like `Mon 4 Jan 09:00`, with the year when it is not this one."""
    return _friendly(moment, zone, datetime.now(zone).year)


@lru_cache(maxsize=2048)
def _friendly(moment: float, zone: tzinfo, this_year: int) -> str:
    """In a long list, many routines share a slot."""
    local = datetime.fromtimestamp(moment, zone)
    year = "" if local.year == this_year else f" {local.year}"
    return f"{local:%a} {local.day} {local:%b}{year} {local:%H:%M}"


def parse_moment(text: str, zone: tzinfo) -> float:
    """Any ISO 8601 form; local time when it has no offset."""
    try:
        parsed = datetime.fromisoformat(text.strip().upper())
        if not 1970 <= parsed.year < 9999:
            raise ValueError
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(f"`{text}` is not a date and time: write it like 2027-03-01 09:00.") from None


def start_of_day(moment: float, zone: tzinfo) -> float:
    return datetime.fromtimestamp(moment, zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0).timestamp()


def next_midnight(moment: float, zone: tzinfo) -> float:
    return start_of_day(start_of_day(moment, zone) + DAY + 12 * HOUR, zone)
