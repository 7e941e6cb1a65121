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
    """Those that did not stop the reading."""

    def problem(self, path: KeyPath, message: str) -> Problem:
        """A problem at the nearest line that the path leads to."""
        known: KeyPath = ()
        lines = self._lines_in_any_case
        for step in path:
            if _folded((*known, step)) in lines:
                known = (*known, step)
        return Problem(self.file, lines.get(_folded(known), 1), message, ".".join(map(str, path)))

    @cached_property
    def _lines_in_any_case(self) -> dict[tuple[str, ...], int]:
        return {_folded(key): line for key, line in self.lines.items()}


def _folded(path: KeyPath) -> tuple[str, ...]:
    return tuple(map(_folded_step, path))


@lru_cache(maxsize=256)
def _folded_step(step: str | int) -> str:
    """The paths below a key share one copy of it."""
    return str(step).lower()


def refuse(file: str, line: int, message: str) -> NoReturn:
    raise InvalidFileError([Problem(file, line, message)]) from None
