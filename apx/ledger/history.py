"""What was applied, when, and through what."""

from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger

_KEPT = 100_000


class Entry(NamedTuple):
    at: float
    project: str
    op: str
    kind: str
    id: str
    details: str
    """The plan's lines for it."""
    via: str
    """`apply`, `watcher`, `command`, `panel` or `commit`."""
    revision: str | None
    dirty: bool
    author: str | None

    @property
    def source(self) -> str:
        """Like `watcher, 3e1f9a2 by Ana`."""
        commit = self.revision and f"{self.revision[:7]}{' with local edits' if self.dirty else ''}"
        return ", ".join(filter(None, (self.via, commit))) + (f" by {self.author}" if self.author else "")


def add(ledger: Ledger, project_key: int, entries: Iterable[Entry]) -> None:
    ledger.execute_many(
        "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ((entry.at, project_key, *entry[2:]) for entry in entries),
    )


def latest(ledger: Ledger, limit: int, routine: tuple[int, str] | None = None) -> list[Entry]:
    """Newest first. `routine` is a project's key and an id."""
    sql = f"""SELECT at, p.name, op, kind, id, details, via, h.revision, dirty, author
        FROM history h CROSS JOIN projects p ON p.key = project_key
        {"WHERE project_key = ? AND id = ? AND kind = 'routine'" if routine else ""} ORDER BY h.key DESC LIMIT ?"""
    rows = ledger.rows(sql, *(routine or ()), limit)
    return list(map(Entry._make, rows))


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute("DELETE FROM history WHERE key <= (SELECT max(key) FROM history) - ?", _KEPT)
