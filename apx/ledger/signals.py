"""What each watch has told the owner."""

from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger

SignalKey = tuple[str, int]
"""A signal's kind and its subject."""


class ReportedSignal(NamedTuple):
    since: float
    at: float


def reported_signals(ledger: Ledger, routine_key: int) -> dict[SignalKey, ReportedSignal]:
    rows = ledger.rows("SELECT kind, subject, since, told FROM told_signals WHERE routine_key = ?", routine_key)
    return {(kind, subject): ReportedSignal(since, at) for kind, subject, since, at in rows}


def mark_signals_reported(
    ledger: Ledger, routine_key: int, signals: Iterable[tuple[SignalKey, float]], now: float
) -> None:
    """Record that the owner was told of these signals. Each pairs a key with the moment that it is about."""
    rows = ((routine_key, *key, since, now) for key, since in signals)
    ledger.execute_many("INSERT OR REPLACE INTO told_signals VALUES (?, ?, ?, ?, ?)", rows)


def forget_signals(ledger: Ledger, routine_key: int, keys: Iterable[SignalKey]) -> None:
    sql = "DELETE FROM told_signals WHERE routine_key = ? AND kind = ? AND subject = ?"
    ledger.execute_many(sql, ((routine_key, *key) for key in keys))
