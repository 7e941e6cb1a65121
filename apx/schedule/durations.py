"""Lengths of time and times of day, as people write them."""

import re

from apx.system.clock import DAY, HOUR, MINUTE, WEEK

LONGEST = 3660 * DAY
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), WEEK),
}
_PART = r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([a-z]+) ?"
_TIME_OF_DAY = re.compile(r"([0-9]{1,2})(?:[:.]([0-9]{2})(?::00)?)? ?(?:([ap])\.?m\.?)?")


def parse_duration(text: str) -> int:
    """Seconds, from the likes of `90s`, `2 hours` and `1h30m`."""
    words = " ".join(text.lower().split())
    parts = re.findall(_PART, words) if re.fullmatch(f"(?:{_PART}){{1,5}}", words) else []
    if not parts or any(unit not in _UNITS for _, unit in parts):
        raise ValueError(f"`{text}` is not a length of time: write a number and a unit, like 30s, 15m, 2h or 1d.")
    seconds = round(sum(float(number) * _UNITS[unit] for number, unit in parts))
    if seconds > LONGEST:
        raise ValueError(f"`{text}` is too long: the limit is ten years.")
    return seconds


def format_duration(seconds: int) -> str:
    """In the largest unit that keeps it whole."""
    units = (("w", WEEK), ("d", DAY), ("h", HOUR), ("m", MINUTE))
    return next((f"{seconds // size}{unit}" for unit, size in units if seconds and not seconds % size), f"{seconds}s")


def parse_time_of_day(text: str) -> tuple[int, int]:
    """The hour and the minute, from the likes of `08:30`, `7am` and `noon`."""
    words = text.strip().lower()
    if match := _TIME_OF_DAY.fullmatch({"noon": "12:00", "midnight": "00:00"}.get(words, words)):
        hour, minute, half = int(match[1]), int(match[2] or 0), match[3]
        if half and 1 <= hour <= 12 and minute < 60:
            return hour % 12 + (12 if half == "p" else 0), minute
        if not half and hour < 24 and minute < 60:
            return hour, minute
    raise ValueError(f"`{text.strip()}` is not a time of day: write it like 08:30 or 7pm.")
