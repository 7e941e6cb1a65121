"""What was applied, when, and through what."""

from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger

_MAX_ENTRIES = 100_000


class HistoryEntry(NamedTuple):
    at: float
    project: str
    op: str
    kind: str
    id: str
    details: str
    """The plan's lines for this change."""
    via: str
    """`apply`, `watcher`, `command`, `panel` or `commit`."""
    revision: str | None
    dirty: bool
    author: str | None

    @property
    def source(self) -> str:
        """Describe where the change came from, like `watcher, 3e1f9a2 by Ana`."""
        commit = ""
        if self.revision:
            commit = self.revision[:7]
            if self.dirty:
                commit += " with local edits"
        description = ", ".join(filter(None, (self.via, commit)))
        if self.author:
            description += f" by {self.author}"
        return description


def add(ledger: Ledger, project_key: int, entries: Iterable[HistoryEntry]) -> None:
    ledger.execute_many(
        "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ((entry.at, project_key, *entry[2:]) for entry in entries),
    )


def latest(ledger: Ledger, limit: int, routine: tuple[int, str] | None = None) -> list[HistoryEntry]:
    """Return the most recent entries, newest first. `routine` is a project's key and a routine's id."""
    where = ""
    values: tuple[object, ...] = ()
    if routine:
        where = "WHERE project_key = ? AND id = ? AND kind = 'routine'"
        values = routine
    sql = f"""SELECT at, p.name, op, kind, id, details, via, h.revision, dirty, author
        FROM history h CROSS JOIN projects p ON p.key = project_key
        {where} ORDER BY h.key DESC LIMIT ?"""
    rows = ledger.rows(sql, *values, limit)
    return list(map(HistoryEntry._make, rows))


def last_key(ledger: Ledger) -> int:
    return int(ledger.value("SELECT ifnull(max(key), 0) FROM history"))


def projects_changed_since(ledger: Ledger, key: int, but_not_via: str) -> set[int]:
    """Return the keys of the projects that have an entry later than the one with this key."""
    rows = ledger.rows("SELECT DISTINCT project_key FROM history WHERE key > ? AND via != ?", key, but_not_via)
    return {project_key for (project_key,) in rows}


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute("DELETE FROM history WHERE key <= (SELECT max(key) FROM history) - ?", _MAX_ENTRIES)
