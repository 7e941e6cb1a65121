"""Opening the ledger, and its transactions."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from apx.errors import LedgerBusyError, LedgerError
from apx.system.files import file_lock

Row = tuple[Any, ...]

# For RETURNING, and an upsert that names no index.
_OLDEST_SQLITE = (3, 35)
# Marks the file as ours, so that a stranger's database is never mistaken for an empty ledger.
APPLICATION_ID = 0x61707801
# The ledger's format. Each number up to this one has a folder in `schema/`.
VERSION = 2


class Ledger:
    """One connection, for one thread."""

    def __init__(self, path: Path, busy_timeout: float = 15.0) -> None:
        """`busy_timeout` is how many seconds to wait for another process's write."""
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise LedgerError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and apx needs 3.35. Use a newer Python."
            )
        self.path = path
        self.redact: Callable[[str], str] = lambda text: text
        """Redacts a condition's text as it is written. The workspace, which knows the secrets, sets it."""
        self.on_write: Callable[[], None] = lambda: None
        """This is called after each commit that changed a row, unless all its changes were `bookkeeping`."""
        self._changes_seen = 0
        self._is_bookkeeping = False
        self._has_unreported_write = False
        if not self._open_if_current(busy_timeout):
            self._open_and_upgrade(busy_timeout)

    def close(self) -> None:
        self._db.close()

    def drop_writes_except(self, kept_table: str) -> None:
        """Make this connection ignore every write to any other table."""
        sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != ? AND name NOT GLOB 'sqlite_*'"
        for (table,) in self.rows(sql, kept_table):
            for event in ("INSERT", "UPDATE", "DELETE"):
                self.execute(
                    f"""CREATE TEMP TRIGGER drop_{event}_{table} BEFORE {event} ON main.{table}
                    BEGIN SELECT RAISE(IGNORE); END"""
                )

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        try:
            cursor = self._db.execute(sql, values)
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error
        self._report_writes()
        return cursor

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._db.executemany(sql, rows)
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error
        self._report_writes()

    def rows(self, sql: str, *values: object) -> list[Row]:
        try:
            rows = self._db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error
        self._report_writes()
        return rows

    def row(self, sql: str, *values: object) -> Row | None:
        """Return the first row, or None."""
        rows = self.rows(sql, *values)
        if not rows:
            return None
        return rows[0]

    def value(self, sql: str, *values: object) -> Any:
        """Return the first column of the first row, or None."""
        row = self.row(sql, *values)
        if row is None:
            return None
        return row[0]

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """Hold the write lock throughout, so never await inside one. An inner transaction joins the outer.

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
            self._changes_seen = self._db.total_changes
            self._has_unreported_write = False
            if self._db.in_transaction:
                self._db.rollback()
            if durable:
                self.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def bookkeeping(self) -> Iterator[None]:
        """Keep frequent writes that give `apx serve` nothing to do from calling `on_write`. Never await inside."""
        was_bookkeeping = self._is_bookkeeping
        self._is_bookkeeping = True
        try:
            yield
        finally:
            self._is_bookkeeping = was_bookkeeping

    def change_count(self) -> int:
        """Return a number that differs once another connection has written."""
        return int(self.value("PRAGMA data_version"))

    def release_cache(self) -> None:
        """Free the pages that SQLite has cached. The system's own cache still has them."""
        self.execute("PRAGMA shrink_memory")

    def integrity_problems(self) -> list[str]:
        return [message for (message,) in self.rows("PRAGMA quick_check(5)") if message != "ok"]

    def copy_to(self, path: Path) -> None:
        """Write the whole ledger, as of one moment, into an empty file."""
        try:
            with closing(sqlite3.connect(path)) as copy:
                copy.execute("PRAGMA journal_mode = OFF")
                copy.execute("PRAGMA fullfsync = ON")
                self._db.backup(copy)
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def version(self) -> int:
        """Return the file's format, which is 0 while it is empty. A file that this apx must not write is refused."""
        ((version, application, tables),) = self.rows(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        )
        if tables and application != APPLICATION_ID:
            raise LedgerError(f"{self.path} is a database, but not apx's ledger. Move it away, or restore a backup.")
        if version > VERSION:
            raise LedgerError(f"{self.path} was written by a newer apx (ledger version {version}). Upgrade apx.")
        return int(version)

    def _report_writes(self) -> None:
        """Note whether the last statement changed a row, and call `on_write` once that is committed."""
        changes = self._db.total_changes
        if changes != self._changes_seen and not self._is_bookkeeping:
            self._has_unreported_write = True
        self._changes_seen = changes
        if self._has_unreported_write and not self._db.in_transaction:
            self._has_unreported_write = False
            self.on_write()

    def _connect(self, busy_timeout: float) -> None:
        try:
            self._db = sqlite3.connect(self.path, timeout=busy_timeout, isolation_level=None, cached_statements=256)
        except sqlite3.Error as error:
            raise self._explain(error) from error
        self.execute("PRAGMA foreign_keys = ON")
        # On macOS a plain fsync leaves the data in the drive's cache.
        self.execute("PRAGMA fullfsync = ON")
        self.execute("PRAGMA synchronous = NORMAL")

    def _open_if_current(self, busy_timeout: float) -> bool:
        """Open a ledger of today's format. Any other is left closed, so as not to hold up another's upgrade."""
        is_current = False
        try:
            self._connect(busy_timeout)
            is_current = self.version() == VERSION
        except LedgerBusyError:
            pass  # A long upgrade keeps readers out. The caller waits for it at the lock file.
        if not is_current:
            self.close()
        return is_current

    def _open_and_upgrade(self, busy_timeout: float) -> None:
        from apx.ledger.migrations import upgrade

        with file_lock(self.path.with_suffix(".lock")):
            self._connect(busy_timeout)
            try:
                upgrade(self)
            except BaseException:
                self.close()
                raise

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
