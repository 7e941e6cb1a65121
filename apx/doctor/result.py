"""The results of the doctor's checks."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    """It works, but perhaps not as the owner expects."""
    BROKEN = "broken"
    SKIPPED = "skipped"
    """The check cannot run until something else is fixed."""


class CheckResult(NamedTuple):
    level: Level
    message: str
    """The text to show. For a warning or something broken, it ends with the fix."""


class Finding(NamedTuple):
    subject: str
    level: Level
    message: str


def ok(message: str) -> CheckResult:
    return CheckResult(Level.OK, message)


def warning(message: str) -> CheckResult:
    return CheckResult(Level.WARNING, message)


def broken(message: str) -> CheckResult:
    return CheckResult(Level.BROKEN, message)
