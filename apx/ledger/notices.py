"""Notices: making them, and looking back. `messages` has their delivery."""

import json
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from apx.ledger import Ledger
from apx.system.clock import WEEK

KEPT = 100_000


class Kind(StrEnum):
    ORDINARY = "ordinary"
    ANCHOR = "anchor"
    REQUESTED = "requested"
    """From Run now, or sent again at the owner's word."""
    ALERT = "alert"


class State(StrEnum):
    SENT = "sent"
    HELD = "held"
    PARKED = "parked"
    PENDING = "pending"
    FAILED = "failed"
    UNKNOWN = "unknown"
    INBOX = "inbox"


class Notice(NamedTuple):
    id: int
    made: float
    kind: str
    project: str | None
    routine: str | None
    routine_name: str | None
    run_id: int | None
    channel: str | None
    """None is the default one."""
    markdown: bool
    state: str
    reason: str | None
    until: float | None
    sent: float | None
    repeated: bool
    told_by: int | None
    """The team run whose notice stands for it."""
    text: str


_SELECT = """
    SELECT n.id, made, kind, p.name, r.id, ifnull(json_extract(r.spec, '$.name'), r.id), run_id, channel, markdown,
        state, reason, until, sent, repeated, told_by, text
    FROM notices n LEFT JOIN routines r ON r.key = routine_key LEFT JOIN projects p ON p.key = project_key"""
_LISTED = "IN (SELECT value FROM json_each(?))"
_PARKED = "state = 'parked' AND told_by IS NULL"


def add(
    ledger: Ledger,
    text: str,
    kind: Kind,
    state: State,
    *,
    routine_key: int | None,
    run_id: int | None,
    channel: str | None,
    markdown: bool,
    now: float,
) -> int:
    sql = """INSERT INTO notices (text, kind, state, routine_key, run_id, channel, markdown, made)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
    return int(ledger.value(sql, text, kind, state, routine_key, run_id, channel, markdown, now))


def get(ledger: Ledger, notice_id: int) -> Notice | None:
    return next(iter(by_ids(ledger, [notice_id])), None)


def by_ids(ledger: Ledger, ids: Iterable[int]) -> list[Notice]:
    """Oldest first."""
    return _select(ledger, f"WHERE n.id {_LISTED} ORDER BY n.id", json.dumps(list(ids)))


def of_runs(ledger: Ledger, run_ids: Iterable[int]) -> list[Notice]:
    return _select(ledger, f"WHERE run_id {_LISTED} AND kind != 'alert'", json.dumps(list(run_ids)))


def latest(ledger: Ledger, limit: int, state: State | None = None) -> list[Notice]:
    """Newest first."""
    return _select(ledger, "WHERE state = ifnull(?, state) ORDER BY n.id DESC LIMIT ?", state, limit)


def counts(ledger: Ledger) -> dict[str, int]:
    """By state. Those that a team update stands for are counted in it."""
    return dict(ledger.rows("SELECT state, count(*) FROM notices WHERE told_by IS NULL GROUP BY state"))


def in_doubt(ledger: Ledger) -> list[int]:
    sql = "SELECT id FROM notices WHERE state IN ('failed', 'unknown') AND told_by IS NULL AND message_id IS NULL"
    return [notice_id for (notice_id,) in ledger.rows(sql)]


def send_again(ledger: Ledger, notice_id: int) -> bool:
    """False if a message is carrying it now."""
    sql = """UPDATE notices SET repeated = repeated OR state IN ('sent', 'failed', 'unknown'), state = 'pending',
        kind = 'requested', run_id = iif(kind = 'alert', NULL, run_id), reason = NULL, until = NULL, told_by = NULL
        WHERE id = ? AND message_id IS NULL"""
    return bool(ledger.execute(sql, notice_id).rowcount)


def parked(ledger: Ledger) -> list[Notice]:
    """Oldest first."""
    return _select(ledger, f"WHERE {_PARKED} ORDER BY +n.id")


def parked_since(ledger: Ledger) -> dict[int, float]:
    """When each was made, by its id."""
    return dict(ledger.rows(f"SELECT id, made FROM notices WHERE {_PARKED}"))


def unpark(ledger: Ledger, ids: Iterable[int], state: State) -> None:
    ledger.execute(f"UPDATE notices SET state = ? WHERE id {_LISTED} AND +{_PARKED}", state, json.dumps(list(ids)))


def hand_over(ledger: Ledger, ids: Iterable[int], run_id: int) -> None:
    """From now on, that run's notice stands for these parked ones. Record it in the same transaction."""
    sql = f"""UPDATE notices SET told_by = ?1,
            state = ifnull((SELECT state FROM notices WHERE run_id = ?1 AND kind != 'alert'), state)
        WHERE id IN (SELECT value FROM json_each(?2)) AND +{_PARKED}"""
    ledger.execute(sql, run_id, json.dumps(list(ids)))


def prune(ledger: Ledger, now: float) -> None:
    """Only what has been delivered is ever dropped."""
    ledger.execute(
        "DELETE FROM notices WHERE id <= (SELECT max(id) FROM notices) - ? AND state IN ('sent', 'inbox')", KEPT
    )
    ledger.execute("DELETE FROM messages WHERE abs(at - ?) > ? AND owner IS NULL AND rest IS NULL", now, 5 * WEEK)


def _select(ledger: Ledger, clauses: str, *values: object) -> list[Notice]:
    return list(map(Notice._make, ledger.rows(f"{_SELECT} {clauses}", *values)))
