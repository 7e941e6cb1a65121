"""The results of the doctor's checks."""

from enum import StrEnum
from typing import NamedTuple

from apx.system.text import counted

_MAX_NAMES_SHOWN = 3


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    """It works, but perhaps not as the owner expects."""
    BROKEN = "broken"
    SKIPPED = "skipped"
    """The check cannot run until something else is fixed."""


class Verdict(NamedTuple):
    level: Level
    message: str
    """The text to show. For a warning or something broken, it ends with the fix."""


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
    """Join the first few names and count the rest, since thousands of routines may share one problem."""
    text = ", ".join(names[:_MAX_NAMES_SHOWN])
    rest = len(names) - _MAX_NAMES_SHOWN
    if rest > 0:
        text += f" and {counted(rest, 'other')}"
    return text
