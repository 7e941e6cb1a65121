"""What a check finds."""

from enum import StrEnum
from typing import NamedTuple

from apx.system.text import counted

_MOST_NAMED = 3


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    """It works, but perhaps not as the owner expects."""
    BROKEN = "broken"
    SKIPPED = "skipped"
    """It cannot be checked until something else is mended."""


class Verdict(NamedTuple):
    level: Level
    message: str
    """For a warning or something broken, it ends with the fix."""


class Finding(NamedTuple):
    subject: str
    level: Level
    message: str


def ok(message: str) -> Verdict:
    return Verdict(Level.OK, message)


def warning(message: str) -> Verdict:
    return Verdict(Level.WARNING, message)


def broken(message: str) -> Verdict:
    return Verdict(Level.BROKEN, message)


def some_of(names: list[str]) -> str:
    """Thousands of routines may share one trouble."""
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {counted(rest, 'other')}" if rest > 0 else "")
