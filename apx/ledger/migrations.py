"""Creating a ledger, and upgrading one that an older apx wrote. An upgrade is one transaction: whole or nothing.

`schema/N/` takes a ledger from format N - 1 to format N. Its files apply in name order:

- A `.sql` file holds statements, each of which ends its line. To change a constraint, write the table's new definition
  as `CREATE OR REPLACE TABLE name (...)`, with every column that it has by then. The table keeps its rows, indexes,
  children and AUTOINCREMENT sequence.
- A `.py` file has a function `migrate(ledger)`, for what SQL cannot do. What it does outside the ledger is not rolled
  back, so it must be safe to run again.

Foreign keys, views and triggers are all off meanwhile. `schema/views/` holds today's views and triggers, which are
created afresh at the end.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from apx.errors import LedgerBusyError, LedgerError
from apx.ledger.connection import APPLICATION_ID, VERSION, Ledger

SCHEMA = Path(__file__).with_name("schema")

# Long enough for a short command in another terminal to end.
_WAIT_FOR_OTHERS_MS = 2000
_REPLACE_TABLE = re.compile(r"^CREATE OR REPLACE TABLE (\w+)(.*)", re.MULTILINE | re.DOTALL)


class LedgerInUseError(LedgerError):
    """The ledger needs an upgrade, and another process has it open."""


def upgrade(ledger: Ledger) -> None:
    """Bring the ledger to today's format. The caller holds the lock file, so two upgrades take turns."""
    version = ledger.version()
    if version == VERSION:
        return
    # SQLite ignores this inside a transaction. With foreign keys on, dropping a table deletes its children's rows.
    ledger.execute("PRAGMA foreign_keys = OFF")
    if version == 0:
        ledger.execute("PRAGMA journal_mode = WAL")
        _migrate(ledger, version)
    else:
        with _exclusive_access(ledger):
            _back_up(ledger, version)
            _migrate(ledger, version)
            _compact(ledger)
    ledger.execute("PRAGMA foreign_keys = ON")


@contextmanager
def _exclusive_access(ledger: Ledger) -> Iterator[None]:
    """Keep every other process out, or refuse if one is in.

    An older apx checks the format only as it opens the ledger, and would go on writing in the old way. In WAL mode even
    an idle connection holds a shared lock on the file, so the exclusive lock proves that there is no such process.
    """
    busy_timeout = ledger.value("PRAGMA busy_timeout")
    ledger.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_OTHERS_MS}")
    ledger.execute("PRAGMA locking_mode = EXCLUSIVE")
    try:
        ledger.execute("BEGIN EXCLUSIVE")
    except LedgerBusyError:
        raise LedgerInUseError(
            f"This apx must upgrade {ledger.path}, but an older apx or another program still has it open.\n"
            "Stop `apx serve`, and try again. If it runs as the service, `apx service install` does it all."
        ) from None
    ledger.execute("COMMIT")
    yield
    ledger.execute(f"PRAGMA busy_timeout = {busy_timeout}")
    ledger.execute("PRAGMA locking_mode = NORMAL")
    # SQLite lets go of the lock at the next use of the file. This one also gives back the space that the log took.
    ledger.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    ledger.version()


def _back_up(ledger: Ledger, version: int) -> None:
    """Copy the ledger before an upgrade. The copy gets its name only once it is whole."""
    backup = ledger.path.with_name(f"{ledger.path.stem}-format-{version}.db")
    partial = backup.with_suffix(".partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        ledger.copy_to(partial)
        partial.replace(backup)
    finally:
        partial.unlink(missing_ok=True)


def _migrate(ledger: Ledger, version: int) -> None:
    with ledger.transaction():
        orphans_before = _orphaned_rows(ledger)
        for number in range(version + 1, VERSION + 1):
            _drop_views_and_triggers(ledger)
            _apply_folder(ledger, SCHEMA / str(number))
        if version > 0:
            _rewrite_stored_specs(ledger)
        _apply_folder(ledger, SCHEMA / "views")
        # Rows that were orphans already, as after an edit by hand, are no reason to lock the owner out.
        new_orphans = _orphaned_rows(ledger) - orphans_before
        if new_orphans:
            tables = ", ".join(sorted(new_orphans))
            raise LedgerError(f"Upgrading {ledger.path} would break references in {tables}, so it is left as it was.")
        ledger.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        ledger.execute(f"PRAGMA user_version = {VERSION}")


def _compact(ledger: Ledger) -> None:
    """Give back the pages that rebuilt tables left free. The upgrade is committed, so a full disk is no error."""
    with suppress(LedgerError):
        # Emptying the log first keeps it from holding a second copy of the ledger.
        ledger.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        ledger.execute("VACUUM")


def _orphaned_rows(ledger: Ledger) -> Counter[str]:
    """Count, by table, the rows that refer to a row that does not exist."""
    return Counter(table for table, *_ in ledger.rows("PRAGMA foreign_key_check"))


def _drop_views_and_triggers(ledger: Ledger) -> None:
    for kind in ("trigger", "view"):
        for (name,) in ledger.rows("SELECT name FROM sqlite_master WHERE type = ?", kind):
            ledger.execute(f'DROP {kind} "{name}"')


def _apply_folder(ledger: Ledger, folder: Path) -> None:
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix == ".sql":
            _apply_sql(ledger, file)
        elif file.suffix == ".py":
            import runpy

            runpy.run_path(str(file))["migrate"](ledger)


def _apply_sql(ledger: Ledger, file: Path) -> None:
    for statement in _statements(file):
        replacement = _REPLACE_TABLE.search(statement)
        if replacement:
            _rebuild_table(ledger, table=replacement[1], definition=replacement[2])
        else:
            ledger.execute(statement)


def _statements(file: Path) -> Iterator[str]:
    """Split a file into statements, because `executescript` would commit the transaction first."""
    statement = ""
    for line in file.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    if statement.strip():
        yield statement


def _rebuild_table(ledger: Ledger, table: str, definition: str) -> None:
    """Give a table a new definition. The old table is never renamed, since its children's references would follow."""
    indexes = ledger.rows("SELECT sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql NOT NULL", table)
    columns = ", ".join(f'"{name}"' for (name,) in ledger.rows("SELECT name FROM pragma_table_info(?)", table))
    ledger.execute(f"CREATE TABLE rebuilt {definition}")
    # The sequence can be ahead of the highest id that is left, and an id must never be used twice.
    ledger.execute("UPDATE sqlite_sequence SET name = 'rebuilt' WHERE name = ?", table)
    ledger.execute(f"INSERT INTO rebuilt ({columns}) SELECT {columns} FROM {table}")
    ledger.execute(f"DROP TABLE {table}")
    ledger.execute(f"ALTER TABLE rebuilt RENAME TO {table}")
    for (index,) in indexes:
        ledger.execute(index)


def _rewrite_stored_specs(ledger: Ledger) -> None:
    """Put applied routines and servers in today's canonical form, since a plan compares them with files as text."""
    from pydantic import ValidationError

    from apx.spec.routine import Routine
    from apx.spec.servers import Server

    for table, model in (("routines", Routine), ("servers", Server)):
        for rowid, spec in ledger.rows(f"SELECT rowid, spec FROM {table}"):
            try:
                canonical = model.model_validate_json(spec).canonical()
            except ValidationError:
                continue  # One spec that today's rules refuse must not keep the whole ledger shut.
            ledger.execute(f"UPDATE {table} SET spec = ? WHERE rowid = ?", canonical, rowid)
    # Without its digest, each routine's file is parsed again, by today's rules.
    ledger.execute("UPDATE routines SET digest = ''")
