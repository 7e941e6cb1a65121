"""Where each followed project's clone stands: its last fetch, and the commit in its working folder."""

from typing import NamedTuple

from apx.ledger import Ledger
from apx.ledger.projects import Project


class RemoteStatus(NamedTuple):
    fetched: float | None
    """When the remote last answered, or None if this apx has not fetched it yet."""
    waiting: str | None
    """The commit that was then at the tip of the branch, unless it is the applied one."""


class FolderStatus(NamedTuple):
    checked_out: str | None = None
    """The commit in the working folder, or None if the folder is being changed or has edits to undo."""
    unchecked_runs: int = 0
    """How many runs have ended since the folder's code was last compared with that commit."""


def folder_status(ledger: Ledger, project: Project) -> FolderStatus:
    row = ledger.row("SELECT checked_out, unchecked_runs FROM clones WHERE identity = ?", project.identity)
    return FolderStatus(*row or ())


def remote_status(ledger: Ledger, project: Project) -> RemoteStatus:
    """Return what is known of a project's remote, without fetching it."""
    sql = "SELECT fetched, nullif(tip, ?) FROM clones WHERE identity = ?"
    row = ledger.row(sql, project.revision, project.identity)
    if row is None:
        return RemoteStatus(None, None)
    return RemoteStatus._make(row)


def record_fetch(ledger: Ledger, project: Project, tip: str, now: float) -> None:
    sql = """INSERT INTO clones (identity, fetched, tip) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET fetched = ?2, tip = ?3"""
    with ledger.bookkeeping():
        ledger.execute(sql, project.identity, now, tip)


def record_checkout(ledger: Ledger, project: Project, revision: str | None) -> None:
    """Record the commit in the working folder. None says that the folder is being changed."""
    sql = "INSERT INTO clones (identity, checked_out) VALUES (?, ?) ON CONFLICT DO UPDATE SET checked_out = ?2"
    ledger.execute(sql, project.identity, revision)


def record_check(ledger: Ledger, project: Project, runs: int) -> None:
    """Record that this many ended runs have been checked. Any that ended meanwhile are still to check."""
    sql = "UPDATE clones SET unchecked_runs = unchecked_runs - ? WHERE identity = ?"
    ledger.execute(sql, runs, project.identity)


def pending(ledger: Ledger) -> set[int]:
    """Return the keys of the projects whose working folder is not known to be at the applied commit."""
    return {key for (key,) in ledger.rows("SELECT project_key FROM pending_updates")}


def runs_in_folder(ledger: Ledger, project: Project) -> list[int]:
    """Return the ids of the runs under way in a project's working folder."""
    sql = """SELECT runs.id FROM runs INDEXED BY one_running_per_routine
        CROSS JOIN routines r ON r.key = routine_key CROSS JOIN projects p ON p.key = project_key
        WHERE finished IS NULL AND identity = ?"""
    return [run_id for (run_id,) in ledger.rows(sql, project.identity)]
