"""The owner's answers that get a run: replies in words, and presses of a button. Also the Not useful mark."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger, shared_texts
from apx.system.clock import DAY

# The routine that holds the runs and usage of Home's chat. No file can have this id, and no listing shows it.
CHAT_ROUTINE = ".chat"
NO_THREAD = 0
_RETENTION = 90 * DAY


class Answer(NamedTuple):
    id: int
    made: float
    routine_key: int
    thread: int
    """The id of the notice that began the chat, or `NO_THREAD`."""
    button_id: int | None
    text: str
    """The owner's words, or the button's label."""
    quoted: str
    """What the owner forwarded or quoted, which is outside data."""
    channel: str | None
    request_id: int
    run_id: int | None
    response_id: int | None
    """The id of the notice that says how its run ended."""


def add(
    ledger: Ledger,
    routine_key: int,
    request_id: int,
    text: str,
    *,
    thread: int,
    channel: str | None,
    now: float,
    button_id: int | None = None,
    quoted: str = "",
) -> int:
    sql = """INSERT INTO answers (made, routine_key, thread, button_id, text, quoted, channel, request_id)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
    return int(ledger.value(sql, now, routine_key, thread, button_id, text, quoted, channel, request_id))


def get(ledger: Ledger, answer_id: int) -> Answer:
    return _select(ledger, "id = ?", answer_id)[0]


def of_run(ledger: Ledger, run_id: int) -> Answer | None:
    found = _select(ledger, "run_id = ?", run_id)
    return found[0] if found else None


def earlier_in_thread(ledger: Ledger, answer: Answer, limit: int) -> list[Answer]:
    """Return the latest other answers in a chat that have had their response, oldest first."""
    condition = "thread = ? AND id < ? AND response_id IS NOT NULL ORDER BY id DESC LIMIT ?"
    return _select(ledger, condition, answer.thread, answer.id, limit)[::-1]


def thread_of_run(ledger: Ledger, run_id: int) -> int:
    """Return the chat that a run's notices belong to. The run must have a notice."""
    sql = """SELECT ifnull((SELECT thread FROM answers WHERE run_id = ?1),
        (SELECT min(id) FROM notices WHERE run_id = ?1))"""
    return int(ledger.value(sql, run_id))


def record_run(ledger: Ledger, request_id: int, run_id: int) -> None:
    ledger.execute("UPDATE answers SET run_id = ? WHERE request_id = ?", run_id, request_id)


def record_response(ledger: Ledger, answer_id: int, notice_id: int) -> None:
    ledger.execute("UPDATE answers SET response_id = ? WHERE id = ?", notice_id, answer_id)


def chat_routine_key(ledger: Ledger, project_key: int, spec: str) -> int:
    """Return the key of the routine behind Home's chat, creating it or updating its spec."""
    sql = """INSERT INTO routines (project_key, id, file, digest, words, scripts, action, enabled, schedule, runs_on,
            since, planned, removed, spec)
        VALUES (?, ?, '', '', '[]', '{}', 'agent', 0, 'manual', '', 0, 0, 1, ?)
        ON CONFLICT (project_key, id) DO UPDATE SET spec = excluded.spec RETURNING key"""
    return int(ledger.value(sql, project_key, CHAT_ROUTINE, spec))


def mark_not_useful(ledger: Ledger, run_id: int) -> None:
    ledger.execute("UPDATE runs SET not_useful = 1 WHERE id = ?", run_id)


def marks_of(ledger: Ledger, run_ids: Iterable[int]) -> dict[int, tuple[int, bool]]:
    """Return each run's routine key, and whether it is marked as not useful. A pruned run is left out."""
    sql = "SELECT id, routine_key, not_useful FROM runs WHERE id IN (SELECT value FROM json_each(?))"
    return {run_id: (key, bool(marked)) for run_id, key, marked in ledger.rows(sql, json.dumps(list(run_ids)))}


def last_not_useful(ledger: Ledger, routine_key: int, limit: int) -> list[tuple[float, str]]:
    """Return the time and text of the latest notices of a routine that were marked as not useful, oldest first."""
    sql = f"""SELECT finished, {shared_texts.column("output")} FROM runs
        WHERE routine_key = ? AND not_useful AND finished ORDER BY id DESC LIMIT ?"""
    return ledger.rows(sql, routine_key, limit)[::-1]


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute("DELETE FROM answers WHERE made < ? AND response_id IS NOT NULL", now - _RETENTION)


def _select(ledger: Ledger, condition: str, *values: object) -> list[Answer]:
    rows = ledger.rows(f"SELECT {', '.join(Answer._fields)} FROM answers WHERE {condition}", *values)
    return list(map(Answer._make, rows))
