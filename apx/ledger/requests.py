"""Runs that the panel, a webhook or another run's end has asked for."""

from typing import NamedTuple

from apx.ledger import Ledger
from apx.ledger.runs import Origin
from apx.system.clock import DAY

MAX_WAITING = 100
_DELIVERY_ID_RETENTION = 30 * DAY


class Request(NamedTuple):
    id: int
    routine_key: int
    origin: str


def add(
    ledger: Ledger, routine_key: int, origin: Origin, now: float, delivery: str | None = None, body: bytes | None = None
) -> int:
    sql = "INSERT INTO requests (routine_key, origin, made, delivery, body) VALUES (?, ?, ?, ?, ?) RETURNING id"
    return int(ledger.value(sql, routine_key, origin, now, delivery, body))


def record_chat(ledger: Ledger, request_id: int, channel: str) -> None:
    """Record the chat in which the owner asked for a run."""
    ledger.execute("UPDATE requests SET channel = ? WHERE id = ?", channel, request_id)


def chat_of_run(ledger: Ledger, run_id: int) -> str | None:
    channel: str | None = ledger.value("SELECT channel FROM requests WHERE run_id = ?", run_id)
    return channel


def is_duplicate(ledger: Ledger, routine_key: int, delivery: str) -> bool:
    return bool(ledger.value("SELECT 1 FROM requests WHERE routine_key = ? AND delivery = ?", routine_key, delivery))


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
    """Mark a request as no longer waiting, and return its body, which the ledger then drops."""
    body: bytes | None = ledger.value("SELECT body FROM requests WHERE id = ?", request_id)
    ledger.execute("UPDATE requests SET waiting = 0, body = NULL, run_id = ? WHERE id = ?", run_id, request_id)
    return body


def drop(ledger: Ledger, request_id: int) -> None:
    """Give up a request that has not run. Its delivery can then be sent again under the same id."""
    ledger.execute("UPDATE requests SET waiting = 0, body = NULL, delivery = NULL WHERE id = ?", request_id)


def has_waiting(ledger: Ledger, routine_key: int, origin: Origin) -> bool:
    sql = "SELECT 1 FROM requests INDEXED BY waiting_requests WHERE routine_key = ? AND waiting AND origin = ?"
    return bool(ledger.value(sql, routine_key, origin))


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute("DELETE FROM requests WHERE NOT waiting AND made < ?", now - _DELIVERY_ID_RETENTION)
