"""A file's data, with the line of each key."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NoReturn

from apx.errors import InvalidFileError, Problem

KeyPath = tuple[str | int, ...]
NO_BREAK_SPACE = "This line has a no-break space, as text copied from a web page may: type an ordinary one instead."


@dataclass
class Document:
    file: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    """The problems that did not stop the file from being parsed."""

    def problem(self, path: KeyPath, message: str) -> Problem:
        """Make a problem on the line of the key at `path`, or of the nearest key to it that the file has."""
        known: KeyPath = ()
        lines = self._lines_by_lowercase_path
        for step in path:
            if _lowercase_path((*known, step)) in lines:
                known = (*known, step)
        return Problem(self.file, lines.get(_lowercase_path(known), 1), message, ".".join(map(str, path)))

    @cached_property
    def _lines_by_lowercase_path(self) -> dict[tuple[str, ...], int]:
        return {_lowercase_path(key): line for key, line in self.lines.items()}


def _lowercase_path(path: KeyPath) -> tuple[str, ...]:
    return tuple(map(_lowercase_step, path))


@lru_cache(maxsize=256)
def _lowercase_step(step: str | int) -> str:
    """Lower-case one step of a path. The cache lets all paths below a key share one copy of the string."""
    return str(step).lower()


def refuse(file: str, line: int, message: str) -> NoReturn:
    raise InvalidFileError([Problem(file, line, message)]) from None
