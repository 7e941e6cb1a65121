"""When quiet hours end."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo


def quiet_until(hours: Sequence[Sequence[int]] | None, moment: float, zone: tzinfo) -> float | None:
    """Return when the quiet hours around this moment end, or None if it is outside them."""
    if not hours:
        return None
    start, end = ((hour, minute) for hour, minute in hours)
    local = datetime.fromtimestamp(moment, zone)
    clock = local.hour, local.minute
    if not _is_between(clock, start, end):
        return None
    day = local.date()
    if clock >= end:
        day += timedelta(days=1)
    ending = datetime.combine(day, time(*end), zone)
    # When the clocks go back, the end may come twice.
    if ending.timestamp() <= moment:
        ending = ending.replace(fold=1)
    return ending.timestamp()


def _is_between(clock: tuple[int, int], start: tuple[int, int], end: tuple[int, int]) -> bool:
    """Return whether a time of day is in a range, which may cross midnight."""
    if start < end:
        return start <= clock < end
    return clock >= start or clock < end
