"""Lengths of time and times of day, as people write them."""

import re

from apx.system.clock import DAY, HOUR, MINUTE, WEEK

MAX_DURATION = 3660 * DAY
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
    """Parse text such as `90s`, `2 hours` or `1h30m` into seconds."""
    words = " ".join(text.lower().split())
    parts = []
    if re.fullmatch(f"(?:{_PART}){{1,5}}", words):
        parts = re.findall(_PART, words)
    if not parts or any(unit not in _UNITS for _, unit in parts):
        raise ValueError(f"`{text}` is not a length of time: write a number and a unit, like 30s, 15m, 2h or 1d.")
    seconds = round(sum(float(number) * _UNITS[unit] for number, unit in parts))
    if seconds > MAX_DURATION:
        raise ValueError(f"`{text}` is too long: the limit is ten years.")
    return seconds


def format_duration(seconds: int) -> str:
    """Format seconds in the largest unit that gives a whole number."""
    for unit, size in (("w", WEEK), ("d", DAY), ("h", HOUR), ("m", MINUTE)):
        if seconds != 0 and seconds % size == 0:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def parse_time_of_day(text: str) -> tuple[int, int]:
    """Parse text such as `08:30`, `7am` or `noon` into the hour and the minute."""
    words = text.strip().lower()
    words = {"noon": "12:00", "midnight": "00:00"}.get(words, words)
    match = _TIME_OF_DAY.fullmatch(words)
    if match:
        hour, minute, meridiem = int(match[1]), int(match[2] or 0), match[3]
        if meridiem and 1 <= hour <= 12 and minute < 60:
            hour %= 12
            if meridiem == "p":
                hour += 12
            return hour, minute
        if not meridiem and hour < 24 and minute < 60:
            return hour, minute
    raise ValueError(f"`{text.strip()}` is not a time of day: write it like 08:30 or 7pm.")
