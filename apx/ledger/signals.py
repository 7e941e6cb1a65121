"""What each watch has told the owner."""

from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger

Key = tuple[str, int]
"""A signal's kind and its subject."""


class Told(NamedTuple):
    since: float
    at: float


def told(ledger: Ledger, routine_key: int) -> dict[Key, Told]:
    rows = ledger.rows("SELECT kind, subject, since, told FROM told_signals WHERE routine_key = ?", routine_key)
    return {(kind, subject): Told(since, at) for kind, subject, since, at in rows}


def mark(ledger: Ledger, routine_key: int, signals: Iterable[tuple[Key, float]], now: float) -> None:
    """Record that the owner was told of these signals. Each pairs a key with the moment that it is about."""
    rows = ((routine_key, *key, since, now) for key, since in signals)
    ledger.execute_many("INSERT OR REPLACE INTO told_signals VALUES (?, ?, ?, ?, ?)", rows)


def forget(ledger: Ledger, routine_key: int, keys: Iterable[Key]) -> None:
    sql = "DELETE FROM told_signals WHERE routine_key = ? AND kind = ? AND subject = ?"
    ledger.execute_many(sql, ((routine_key, *key) for key in keys))
