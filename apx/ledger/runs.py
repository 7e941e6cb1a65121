"""Claiming, finishing and querying runs."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from apx.ledger import Ledger, shared_texts
from apx.system.clock import WEEK

MAX_RECENT_RUNS = 14
_MAX_RUNS = 1000
_MAX_TRANSCRIPTS = 100
_MIN_RETENTION = WEEK


class Outcome(StrEnum):
    RUNNING = "running"
    RAN = "ran"
    NOTIFIED = "notified"
    SKIPPED = "skipped"
    FAILED = "failed"
    MISSED = "missed"
    CANCELLED = "cancelled"


class Origin(StrEnum):
    SCHEDULE = "schedule"
    OWNER = "owner"
    """The owner used Run now."""
    REPLY = "reply"
    """The owner replied to a notice, or wrote in the chat."""
    BUTTON = "button"
    """The owner pressed a routine's button, or approved a proposal."""
    WEBHOOK = "webhook"
    AFTER = "after"
    """The routine that its `after` names has ended."""
    FILE = "file"
    """A file arrived."""


# A run that answers the owner says nothing about how its routine is doing.
ANSWER_ORIGINS = (Origin.REPLY, Origin.BUTTON)
NOT_AN_ANSWER = "origin NOT IN ('reply', 'button')"


class RunRecord(NamedTuple):
    id: int
    routine_key: int
    project: str
    routine: str
    slot: float | None
    origin: str
    started: float
    finished: float | None
    outcome: str
    output: str
    error: str | None
    tokens: int
    cost: float | None
    unpriced_tokens: int
    fallback: str | None
    """The model that answered in place of the run's own."""
    revision: str | None
    dirty: bool
    owner: str | None
    process: int | None
    process_started: float | None


class RecentRun(NamedTuple):
    run_id: int
    outcome: str
    at: float


_SELECT = f"""
    SELECT runs.id, routine_key, p.name, r.id, slot, origin, started, finished, outcome,
        {shared_texts.column("output")}, error, tokens, cost,
        unpriced_tokens, fallback, runs.revision, dirty, owner, process, process_started
    FROM runs CROSS JOIN routines r ON r.key = routine_key CROSS JOIN projects p ON p.key = project_key"""


def claim(
    ledger: Ledger, routine_key: int, slot: float | None, origin: Origin, owner: str, revision: str | None, now: float
) -> int | None:
    """Start a run and return its id, or None if the slot has had its run or the routine is running."""
    sql = """INSERT INTO runs (routine_key, slot, origin, owner, revision, started, outcome)
        VALUES (?, ?, ?, ?, ?, ?, 'running') ON CONFLICT DO NOTHING"""
    cursor = ledger.execute(sql, routine_key, slot, origin, owner, revision, now)
    return cursor.lastrowid if cursor.rowcount else None


def record_missed(ledger: Ledger, routine_key: int, slots: Iterable[float | None], origin: Origin, now: float) -> None:
    ledger.execute_many(
        """INSERT INTO runs (routine_key, slot, origin, started, finished, outcome)
        VALUES (?1, ?2, ?3, ?4, ?4, 'missed') ON CONFLICT DO NOTHING""",
        ((routine_key, slot, origin, now) for slot in slots),
    )


def finish(ledger: Ledger, run_id: int, outcome: Outcome, output: str, error: str | None, now: float) -> bool:
    """Record a run's outcome. Return False if it had already been finished."""
    sql = """UPDATE runs SET outcome = ?, output = ?, output_id = ?, error = ?, finished = ?
        WHERE id = ? AND finished IS NULL"""
    with ledger.transaction(durable=False):
        return bool(ledger.execute(sql, outcome, *shared_texts.share(ledger, output), error, now, run_id).rowcount)


def record_process(ledger: Ledger, run_id: int, process: int, now: float) -> None:
    ledger.execute("UPDATE runs SET process = ?, process_started = ? WHERE id = ?", process, now, run_id)


def record_revision(ledger: Ledger, run_id: int, revision: str | None, dirty: bool) -> None:
    ledger.execute("UPDATE runs SET revision = ?, dirty = ? WHERE id = ?", revision, dirty, run_id)


def request_cancel(ledger: Ledger, run_id: int) -> None:
    ledger.execute("UPDATE runs SET cancelled = 1 WHERE id = ? AND finished IS NULL", run_id)


def cancel_requests(ledger: Ledger) -> list[int]:
    rows = ledger.rows("SELECT id FROM runs INDEXED BY one_running_per_routine WHERE finished IS NULL AND cancelled")
    return [run_id for (run_id,) in rows]


def get(ledger: Ledger, run_id: int) -> RunRecord | None:
    # SQLite cannot bind an integer of more than 64 bits.
    if not 0 <= run_id < 2**63:
        return None
    found = _select(ledger, "WHERE runs.id = ?", run_id)
    return found[0] if found else None


def running(ledger: Ledger, but_not_owner: str = "") -> list[RunRecord]:
    return _select(ledger, "WHERE finished IS NULL AND owner != ?", but_not_owner)


def latest(ledger: Ledger, limit: int, routine_key: int | None = None) -> list[RunRecord]:
    """Return the most recent runs, newest first."""
    if routine_key is None:
        return _select(ledger, "ORDER BY runs.id DESC LIMIT ?", limit)
    return _select(ledger, "WHERE routine_key = ? ORDER BY runs.id DESC LIMIT ?", routine_key, limit)


def ran_a_slot_since(ledger: Ledger, routine_key: int, moment: float) -> bool:
    """Return whether the routine has a run whose slot and start are both later than this moment."""
    sql = "SELECT 1 FROM runs WHERE routine_key = ?1 AND slot > ?2 AND started > ?2 AND outcome != 'missed' LIMIT 1"
    return bool(ledger.value(sql, routine_key, moment))


def failing(ledger: Ledger) -> list[RunRecord]:
    """Return the last run of each routine that is on, where that run failed. A cancelled run does not count."""
    return _select(
        ledger,
        f"""WHERE outcome = 'failed' AND runs.id IN (
            SELECT (SELECT max(id) FROM runs WHERE routine_key = key AND outcome != 'cancelled' AND {NOT_AN_ANSWER})
            FROM routines WHERE enabled AND NOT removed
        )""",
    )


def recent_runs(ledger: Ledger, routine_key: int) -> list[RecentRun]:
    """Return a routine's last finished runs, oldest first."""
    sql = """SELECT id, outcome, iif(outcome = 'missed', ifnull(slot, started), started) FROM runs
        WHERE routine_key = ? AND outcome != 'running' ORDER BY id DESC LIMIT ?"""
    rows = ledger.rows(sql, routine_key, MAX_RECENT_RUNS)
    return list(map(RecentRun._make, reversed(rows)))


def recent_outcomes(ledger: Ledger, project_key: int | None = None) -> dict[int, tuple[str, ...]]:
    """Return the outcomes of each routine's last finished runs, oldest first, by routine key."""
    # SQLite feeds `group_concat` in its subquery's order. Only since 3.44 can the function itself be given one.
    rows = ledger.rows(
        f"""SELECT key, (SELECT group_concat(outcome) FROM (
            SELECT outcome FROM runs WHERE routine_key = r.key AND outcome != 'running'
            ORDER BY id DESC LIMIT {MAX_RECENT_RUNS}
        )) FROM routines r WHERE NOT removed AND project_key = ifnull(?, project_key)""",
        project_key,
    )
    return {key: _oldest_first(outcomes) for key, outcomes in rows}


@lru_cache(maxsize=1024)
def _oldest_first(outcomes: str | None) -> tuple[str, ...]:
    if not outcomes:
        return ()
    # Interning saves a string for each of what may be a million runs.
    return tuple(map(sys.intern, reversed(outcomes.split(","))))


def recent_tokens(ledger: Ledger, project_key: int, routine_id: str, limit: int) -> list[int]:
    """Return the token counts of a routine's last finished runs, leaving out missed ones."""
    sql = f"""SELECT tokens FROM runs WHERE routine_key = (SELECT key FROM routines WHERE project_key = ? AND id = ?)
        AND outcome NOT IN ('running', 'missed') AND {NOT_AN_ANSWER} ORDER BY id DESC LIMIT ?"""
    rows = ledger.rows(sql, project_key, routine_id, limit)
    return [tokens for (tokens,) in rows]


def prune(ledger: Ledger, now: float) -> None:
    """Delete old runs, keeping each routine's last thousand, and its last hundred transcripts.

    A slot's row is what stops it from running again, so no row goes while a clock being set back could reach it.
    """
    nth_newest = "SELECT id FROM runs WHERE routine_key = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
    over_limit = ledger.rows("SELECT routine_key FROM runs GROUP BY 1 HAVING count(*) > ?", _MAX_TRANSCRIPTS)
    for (key,) in over_limit:
        with ledger.transaction(durable=False):
            sql = f"""DELETE FROM steps WHERE run_id IN
                (SELECT id FROM runs WHERE routine_key = ? AND id <= ({nth_newest}) AND started < ?)"""
            ledger.execute(sql, key, key, _MAX_TRANSCRIPTS, now - _MIN_RETENTION)
            sql = f"DELETE FROM runs WHERE routine_key = ? AND id <= ({nth_newest}) AND finished < ?"
            ledger.execute(sql, key, key, _MAX_RUNS, now - _MIN_RETENTION)


def _select(ledger: Ledger, clauses: str, *values: object) -> list[RunRecord]:
    return list(map(RunRecord._make, ledger.rows(f"{_SELECT} {clauses}", *values)))
