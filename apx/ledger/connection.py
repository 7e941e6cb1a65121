"""Opening the ledger, and its transactions."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from apx.errors import LedgerBusyError, LedgerError
from apx.system.locks import turn

Row = tuple[Any, ...]

# For RETURNING, and an upsert that names no index.
_OLDEST_SQLITE = (3, 35)
# Marks the file as ours, so that a stranger's database is never mistaken for an empty ledger.
_APPLICATION_ID = 0x61707801
# Each entry takes a ledger from the version before it to its own. The first is the schema as it was first released.
_MIGRATIONS = (Path(__file__).with_name("schema"),)
VERSION = len(_MIGRATIONS)


class Ledger:
    """One connection, for one thread."""

    def __init__(self, path: Path, patience: float = 15.0) -> None:
        """`patience` is how many seconds to wait for another process's write."""
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise LedgerError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and apx needs 3.35. Use a newer Python."
            )
        self.path = path
        try:
            self._db = sqlite3.connect(path, timeout=patience, isolation_level=None, cached_statements=256)
        except sqlite3.Error as error:
            raise self._explain(error) from error
        self.execute("PRAGMA foreign_keys = ON")
        # On macOS a plain fsync leaves the data in the drive's cache.
        self.execute("PRAGMA fullfsync = ON")
        self.execute("PRAGMA synchronous = NORMAL")
        if self._version() != VERSION:
            self._migrate()

    def close(self) -> None:
        self._db.close()

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._db.execute(sql, values)
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._db.executemany(sql, rows)
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def rows(self, sql: str, *values: object) -> list[Row]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        row = self.row(sql, *values)
        return row[0] if row else None

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """Holds the write lock throughout, so never await inside one. An inner transaction joins the outer.

        A durable one is on the disk when it ends. Any other write survives a crash of apx, but perhaps not a power cut.
        """
        if self._db.in_transaction:
            yield
            return
        if durable:
            self.execute("PRAGMA synchronous = FULL")
        try:
            self.execute("BEGIN IMMEDIATE")
            yield
            self.execute("COMMIT")
        finally:
            if self._db.in_transaction:
                self._db.rollback()
            if durable:
                self.execute("PRAGMA synchronous = NORMAL")

    def change_count(self) -> int:
        """A number that differs once another connection has written."""
        return int(self.value("PRAGMA data_version"))

    def integrity_problems(self) -> list[str]:
        return [message for (message,) in self.rows("PRAGMA quick_check(5)") if message != "ok"]

    def _version(self) -> int:
        ((version, application, tables),) = self.rows(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        )
        if tables and application != _APPLICATION_ID:
            raise LedgerError(f"{self.path} is a database, but not apx's ledger. Move it away, or restore a backup.")
        if version > VERSION:
            raise LedgerError(f"{self.path} was written by a newer apx (ledger version {version}). Upgrade apx.")
        return int(version)

    def _migrate(self) -> None:
        # SQLite does not wait for the lock that a switch to WAL needs, so two first uses take turns here.
        with turn(self.path.with_suffix(".lock")):
            self.execute("PRAGMA journal_mode = WAL")
            with self.transaction():
                for folder in _MIGRATIONS[self._version() :]:
                    for statement in _statements(folder):
                        self.execute(statement)
                self.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self.execute(f"PRAGMA user_version = {VERSION}")

    def _explain(self, error: sqlite3.Error) -> Exception:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return LedgerBusyError(f"Another program is keeping {self.path} locked. Close it, and try again.")
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return LedgerError(
                    f"The ledger {self.path} is damaged ({error}), and has been left as it is.\n"
                    "Restore it from a backup, or move it away and run `apx apply` in each project to start a new one."
                )
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
                return LedgerError(
                    f"The ledger {self.path} cannot be written ({error}). Is the disk full or read-only?"
                )
        return RuntimeError(f"The ledger refused a statement: {error}")


def _statements(folder: Path) -> Iterator[str]:
    """`executescript` would commit first, and a migration must be whole or nothing."""
    statement = ""
    for script in sorted(folder.glob("*.sql")):
        for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
