"""For each run with a local MCP server: what was already pending, by project key, before the server started."""

import json
from collections.abc import Mapping, Set

from apx.ledger import Ledger


def add_guard(ledger: Ledger, run_id: int, pending: Mapping[int, Set[str]]) -> None:
    text = json.dumps({key: sorted(marks) for key, marks in pending.items() if marks})
    ledger.execute("INSERT OR IGNORE INTO guards VALUES (?, ?)", run_id, text)


def pending_before(ledger: Ledger, project_key: int) -> dict[int, frozenset[str]]:
    """Return the project's changes that were already pending when each guarded run began, by run id."""
    rows = ledger.rows("SELECT run_id, pending FROM guards")
    return {run_id: frozenset(json.loads(pending).get(str(project_key), ())) for run_id, pending in rows}


def has_guard(ledger: Ledger, run_id: int) -> bool:
    return bool(ledger.value("SELECT 1 FROM guards WHERE run_id = ?", run_id))


def remove_guard(ledger: Ledger, run_id: int) -> None:
    ledger.execute("DELETE FROM guards WHERE run_id = ?", run_id)
