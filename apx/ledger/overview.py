"""Queries for overview pages and listings. None of them grows with the number of runs."""

from typing import NamedTuple

from apx.ledger import Ledger
from apx.ledger.routines import BARS


class Bar(NamedTuple):
    run_id: int
    outcome: str
    at: float


def bars_of(ledger: Ledger, routine_key: int) -> list[Bar]:
    """Return a routine's last finished runs, oldest first."""
    sql = """SELECT id, outcome, iif(outcome = 'missed', ifnull(slot, started), started) FROM runs
        WHERE routine_key = ? AND outcome != 'running' ORDER BY id DESC LIMIT ?"""
    rows = ledger.rows(sql, routine_key, BARS)
    return list(map(Bar._make, reversed(rows)))


def projects_with_findings(ledger: Ledger) -> set[str]:
    """Return the names of the projects that are held, or have an invalid file."""
    rows = ledger.rows(
        """SELECT name FROM projects WHERE NOT removed
        AND key IN (SELECT project_key FROM holds UNION SELECT project_key FROM problems)"""
    )
    return {name for (name,) in rows}
