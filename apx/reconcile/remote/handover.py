"""Carrying the files that runs have written from one commit's checkout to the next.

Runs may go on in both for a while, so what the old one's runs write or delete meanwhile is carried over at the end.
"""

import contextlib
import json
import os
import shutil
from pathlib import Path

from apx.system.files import write_atomically
from apx.system.git import git

_HANDED_OVER = ".git/apx-handed-over"


def begin(old: Path, new: Path) -> None:
    """Makes `new` out of hard links to all of `old`."""
    written = _written_in(old)
    shutil.copytree(old, new, symlinks=True, copy_function=_link)
    (new / _HANDED_OVER).unlink(missing_ok=True)
    write_atomically(old / _HANDED_OVER, json.dumps(written).encode())


def finish(old: Path, new: Path) -> None:
    """A checkout that was never handed over, like one that a crash left, has nothing to give."""
    if not (old / _HANDED_OVER).exists():
        return
    then, now, theirs = json.loads((old / _HANDED_OVER).read_bytes()), _written_in(old), _written_in(new)
    for path, (inode, _) in then.items():
        if path not in now and path in theirs and theirs[path][0] == inode:
            (new / path).unlink(missing_ok=True)
    for path, (inode, modified) in now.items():
        is_news = then.get(path) != [inode, modified] and (new / path).parent.resolve().is_relative_to(new)
        if is_news and (theirs[path][1] < modified if path in theirs else not os.path.lexists(new / path)):
            with contextlib.suppress(FileExistsError, NotADirectoryError):
                (new / path).parent.mkdir(parents=True, exist_ok=True)
                (new / path).unlink(missing_ok=True)
                _link(str(old / path), str(new / path))


def _written_in(checkout: Path) -> dict[str, tuple[int, int]]:
    """The inode and the time of each file that git does not track, by its path."""
    written = {}
    for path in git(checkout, "ls-files", "-z", "--others").split("\0"):
        if path and not path.endswith("/") and ".apc" not in path.split("/"):
            with contextlib.suppress(FileNotFoundError):
                status = os.lstat(checkout / path)
                written[path] = status.st_ino, status.st_mtime_ns
    return written


def _link(source: str, target: str) -> None:
    # A run may delete a file while the tree is being linked.
    with contextlib.suppress(FileNotFoundError):
        os.link(source, target, follow_symlinks=False)
