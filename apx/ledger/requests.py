"""Runs that the panel, a webhook or another run's end has asked for."""

from typing import NamedTuple

from apx.ledger import Ledger, runs
from apx.ledger.runs import Origin
from apx.system.clock import DAY

MAX_WAITING = 100
_RETENTION = 30 * DAY
_MAX_KEPT_BYTES = 100 * 2**20


class Request(NamedTuple):
    id: int
    routine_key: int
    origin: str


def add(
    ledger: Ledger, routine_key: int, origin: Origin, now: float, delivery: str | None = None, body: bytes | None = None
) -> int:
    if delivery:
        sql = "DELETE FROM requests WHERE routine_key = ? AND delivery = ? AND may_repeat"
        ledger.execute(sql, routine_key, delivery)
    sql = "INSERT INTO requests (routine_key, origin, made, delivery, body) VALUES (?, ?, ?, ?, ?) RETURNING id"
    return int(ledger.value(sql, routine_key, origin, now, delivery, body))


def record_chat(ledger: Ledger, request_id: int, channel: str) -> None:
    """Record the chat in which the owner asked for a run."""
    ledger.execute("UPDATE requests SET channel = ? WHERE id = ?", channel, request_id)


def chat_of_run(ledger: Ledger, run_id: int) -> str | None:
    channel: str | None = ledger.value("SELECT channel FROM requests WHERE run_id = ?", run_id)
    return channel


def is_duplicate(ledger: Ledger, routine_key: int, delivery: str) -> bool:
    sql = "SELECT 1 FROM requests WHERE routine_key = ? AND delivery = ? AND NOT may_repeat"
    return bool(ledger.value(sql, routine_key, delivery))


def count_waiting(ledger: Ledger, routine_key: int) -> int:
    sql = "SELECT count(*) FROM requests INDEXED BY waiting_requests WHERE routine_key = ? AND waiting"
    return int(ledger.value(sql, routine_key))


def bytes_waiting(ledger: Ledger, routine_key: int) -> int:
    sql = "SELECT total(length(body)) FROM requests INDEXED BY waiting_requests WHERE routine_key = ? AND waiting"
    return int(ledger.value(sql, routine_key))


def waiting_routines(ledger: Ledger) -> set[int]:
    return {key for (key,) in ledger.rows("SELECT routine_key FROM requests INDEXED BY waiting_requests WHERE waiting")}


def ready(ledger: Ledger) -> list[Request]:
    """Return the oldest waiting request of each routine that is neither running nor awaiting an update."""
    rows = ledger.rows(
        """SELECT min(id), routine_key, origin FROM requests q INDEXED BY waiting_requests WHERE waiting
        AND NOT EXISTS (SELECT 1 FROM runs WHERE routine_key = q.routine_key AND finished IS NULL)
        AND (SELECT project_key FROM routines WHERE key = q.routine_key) NOT IN pending_updates
        GROUP BY routine_key ORDER BY 1"""
    )
    return list(map(Request._make, rows))


def is_waiting(ledger: Ledger, request_id: int) -> bool:
    return bool(ledger.value("SELECT waiting FROM requests WHERE id = ?", request_id))


def take(ledger: Ledger, request_id: int, run_id: int) -> bytes | None:
    """Give a request to a run, and return its body. The ledger keeps that until `drop_body`."""
    sql = "UPDATE requests SET waiting = 0, may_repeat = 0, run_id = ? WHERE id = ? RETURNING body"
    body: bytes | None = ledger.value(sql, run_id, request_id)
    return body


def miss(ledger: Ledger, request: Request, now: float) -> int:
    """Record a missed run for a request, and return its id. The body is kept, and a delivery can be sent again."""
    runs.record_missed(ledger, request.routine_key, [None], Origin(request.origin), now)
    run_id = runs.latest(ledger, 1, request.routine_key)[0].id
    sql = "UPDATE requests SET waiting = 0, may_repeat = origin = 'webhook', run_id = ? WHERE id = ?"
    ledger.execute(sql, run_id, request.id)
    return run_id


def drop_body(ledger: Ledger, run_id: int) -> None:
    ledger.execute("UPDATE requests SET body = NULL WHERE run_id = ? AND body IS NOT NULL", run_id)


def allow_repeat(ledger: Ledger, run_id: int) -> None:
    """Let the sender of a run's delivery send it again under the same id."""
    ledger.execute("UPDATE requests SET may_repeat = 1 WHERE run_id = ? AND body IS NOT NULL", run_id)


def kept_for(ledger: Ledger, run_id: int) -> int | None:
    """Return the id of the request whose body a finished run has left for a retry, if there is one."""
    sql = """SELECT q.id FROM requests q JOIN runs ON runs.id = run_id
        WHERE run_id = ? AND body IS NOT NULL AND NOT waiting AND finished IS NOT NULL"""
    request_id: int | None = ledger.value(sql, run_id)
    return request_id


def retryable_runs(ledger: Ledger, routine_key: int, limit: int) -> list[int]:
    """Return the ids of a routine's latest runs that have left a body for a retry."""
    sql = """SELECT run_id FROM requests q JOIN runs ON runs.id = run_id
        WHERE q.routine_key = ? AND body IS NOT NULL AND NOT waiting AND finished IS NOT NULL
        ORDER BY run_id DESC LIMIT ?"""
    return [run_id for (run_id,) in ledger.rows(sql, routine_key, limit)]


def queue_again(ledger: Ledger, request_id: int) -> None:
    ledger.execute("UPDATE requests SET waiting = 1, may_repeat = 0, origin = 'owner' WHERE id = ?", request_id)


def has_overflowed(ledger: Ledger, routine_key: int) -> bool:
    """Tell whether a request has been missed since the oldest of those that wait was made."""
    sql = """SELECT 1 FROM requests WHERE routine_key = ?1 AND NOT waiting AND id > (
        SELECT min(id) FROM requests INDEXED BY waiting_requests WHERE routine_key = ?1 AND waiting
    )"""
    return bool(ledger.value(sql, routine_key))


def has_waiting(ledger: Ledger, routine_key: int, origin: Origin) -> bool:
    sql = "SELECT 1 FROM requests INDEXED BY waiting_requests WHERE routine_key = ? AND waiting AND origin = ?"
    return bool(ledger.value(sql, routine_key, origin))


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute("DELETE FROM requests WHERE NOT waiting AND made < ?", now - _RETENTION)
    sql = """UPDATE requests SET body = NULL WHERE id IN (SELECT id FROM (
        SELECT id, total(size) OVER (PARTITION BY routine_key ORDER BY id DESC) AS newer_bytes
        FROM (SELECT id, routine_key, length(body) AS size FROM requests WHERE size AND NOT waiting)
    ) WHERE newer_bytes > ?)"""
    ledger.execute(sql, _MAX_KEPT_BYTES)
