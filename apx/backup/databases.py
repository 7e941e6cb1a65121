"""Copying the SQLite databases that runs keep. The bytes of one that is being written may not open again."""

import sqlite3
from contextlib import closing
from pathlib import Path

# A snapshot has all that these hold.
JOURNAL_SUFFIXES = ("-journal", "-shm", "-wal")

_HEADER = b"SQLite format 3\0"
_LOCK_TIMEOUT = 5.0


class DatabaseLockedError(Exception):
    """Another program keeps readers out of a database."""


def snapshot(path: Path, target: Path) -> bool:
    """Copy a database as of one moment. Return False if the file is not one that SQLite can read."""
    with path.open("rb") as file:
        if file.read(len(_HEADER)) != _HEADER:
            return False
    try:
        # A read-only connection would leave `-wal` and `-shm` files behind.
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=_LOCK_TIMEOUT)) as source:
            # `backup` would wait for ever for its lock, and start again after each write.
            source.execute("BEGIN")
            source.execute("PRAGMA schema_version")
            with closing(sqlite3.connect(target)) as copy:
                source.backup(copy)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise DatabaseLockedError from None
        return False
    return True
