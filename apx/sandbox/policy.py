"""What a sandboxed process may do with files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """The files that a sandboxed process may use. Everything else is refused.

    Every path is real and absolute, and covers all that is below it. Where two overlap the longer one decides, and
    a grant wins over a refusal of the same path. Reading and writing are granted separately.
    """

    read: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()
    listable: tuple[str, ...] = ()
    """Folders whose names can be listed although something in them is unreadable."""
    write: tuple[str, ...] = ()
    """Where it may write data. It cannot make a link or change a run bit there."""
    unwritable: tuple[str, ...] = ()
    own: tuple[str, ...] = ()
    """Folders in which it may do anything, such as install programs."""

    def may_read(self, path: str) -> bool:
        is_listable = os.path.isdir(path) and _longest_match(path, self.listable) > 0
        return is_listable or _allows(path, (*self.read, *self.own), self.unreadable)

    def may_write(self, path: str) -> bool:
        return _allows(path, (*self.write, *self.own), self.unwritable)


def _allows(path: str, granted: Iterable[str], refused: Iterable[str]) -> bool:
    return _longest_match(path, granted) >= max(1, _longest_match(path, refused))


def _longest_match(path: str, folders: Iterable[str]) -> int:
    return max((len(folder) for folder in folders if f"{path}/".startswith(f"{folder}/")), default=0)
