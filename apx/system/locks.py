"""File locks, which exclude other processes and threads."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def turn(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold an exclusive lock. Without `wait`, raise BlockingIOError if it is taken. A process's death frees it."""
    flags = fcntl.LOCK_EX
    if not wait:
        flags |= fcntl.LOCK_NB
    with path.open("a") as file:
        fcntl.flock(file, flags)
        yield
