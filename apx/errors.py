"""Failures that the owner can understand and fix. Anything else is a bug."""

from collections.abc import Iterable
from typing import NamedTuple


class ApxError(Exception):
    """A failure whose message says what went wrong and what to do, in a line or two."""

    exit_code = 1


class UsageError(ApxError):
    """The command line itself is wrong."""

    exit_code = 2


class LedgerError(ApxError):
    """The ledger cannot be read or written."""


class LedgerBusyError(LedgerError):
    """Another process is keeping the ledger locked."""


class Problem(NamedTuple):
    """One thing wrong in a file. `key` is the dotted key that it concerns, if there is one."""

    file: str
    line: int
    message: str
    key: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class InvalidFileError(ApxError):
    """A file is invalid. The error carries every problem that was found, not just the first."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))
