"""What a replay needs to know of past runs."""

import json
from collections.abc import Iterable

from apx.ledger import Ledger, runs
from apx.ledger.runs import NOT_AN_ANSWER, RunRecord


def model_runs(ledger: Ledger, routine_key: int, limit: int) -> list[RunRecord]:
    """Return a routine's last finished runs that called a model, oldest first. Answers to the owner are left out."""
    rows = ledger.rows(
        f"""SELECT id FROM runs WHERE routine_key = ? AND finished IS NOT NULL AND {NOT_AN_ANSWER}
        AND (tokens OR EXISTS (SELECT 1 FROM steps WHERE run_id = runs.id AND kind = 'prompt'))
        ORDER BY id DESC LIMIT ?""",
        routine_key,
        limit,
    )
    found = (runs.get(ledger, run_id) for (run_id,) in reversed(rows))
    return [run for run in found if run]


def is_not_useful(ledger: Ledger, run_id: int) -> bool:
    return bool(ledger.value("SELECT not_useful FROM runs WHERE id = ?", run_id))


def gate_changed_at(ledger: Ledger, project_key: int, routine_id: str, scripts: Iterable[str]) -> float:
    """Return when a change to the routine's `call`, or to one of these scripts, was last applied, or 0."""
    sql = """SELECT max(at) FROM history WHERE project_key = ? AND op = 'change' AND (
        (kind = 'routine' AND id = ? AND instr(char(10) || details, char(10) || 'call: '))
        OR (kind = 'script' AND id IN (SELECT value FROM json_each(?))))"""
    return float(ledger.value(sql, project_key, routine_id, json.dumps(list(scripts))) or 0)


def last_success_before(ledger: Ledger, run: RunRecord) -> float | None:
    """Return what `last_success` was when this run started."""
    sql = f"""SELECT started FROM runs WHERE routine_key = ? AND id < ? AND outcome IN ('ran', 'notified', 'skipped')
        AND {NOT_AN_ANSWER} ORDER BY id DESC LIMIT 1"""
    started: float | None = ledger.value(sql, run.routine_key, run.id)
    return started
