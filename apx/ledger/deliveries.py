"""Delivery: the notices that wait, the messages that carry them, and the channels that are down."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger
from apx.ledger.notices import Kind, State


class WaitingGroup(NamedTuple):
    """A group of notices with the same status that no message is carrying. A long backlog makes only a few groups."""

    ids: str
    """The notices' ids, as a JSON list."""
    made: float
    """When the oldest notice was made. `run_id` is also that of the oldest."""
    kind: str
    routine_key: int | None
    channel: str | None
    state: str
    reason: str | None
    until: float | None
    run_id: int | None
    """For an alert about a routine, that routine's last run."""
    run_started: float | None


class OpenMessage(NamedTuple):
    """A message that is being sent or, when it has no owner, was cut short."""

    id: int
    channel: str
    owner: str | None
    urgent: bool


class CountedMessage(NamedTuple):
    """A message that counts against the budget."""

    interruption: int
    at: float
    reached: bool
    routine_keys: list[int]


class Outage(NamedTuple):
    """The latest failure of a channel. `asked` means that the service itself named the wait."""

    channel: str
    failures: int
    at: float
    wait: float
    asked: bool
    reason: str


class ActiveRun(NamedTuple):
    run_id: int
    started: float
    action: str


def waiting_groups(ledger: Ledger) -> list[WaitingGroup]:
    rows = ledger.rows(
        """SELECT ids, made, kind, n.routine_key, channel, state, reason, until, runs.id, started FROM (
            SELECT json_group_array(id) AS ids, min(made) AS made,
                kind, routine_key, channel, state, reason, until, run_id
            FROM notices INDEXED BY waiting_notices
            WHERE state IN ('held', 'pending') AND told_by IS NULL AND message_id IS NULL
            GROUP BY kind, routine_key, channel, state, reason, until
        ) n LEFT JOIN runs ON runs.id = iif(
            kind = 'alert', (SELECT max(id) FROM runs WHERE routine_key = n.routine_key), run_id
        )"""
    )
    return list(map(WaitingGroup._make, rows))


def has_pending_request(ledger: Ledger) -> bool:
    """Return whether a notice that the owner asked for has yet to finish its first attempt."""
    sql = "SELECT 1 FROM notices WHERE state = 'pending' AND told_by IS NULL AND kind = ? AND reason IS NULL"
    return bool(ledger.value(sql, Kind.REQUESTED))


def set_wait_reasons(ledger: Ledger, waits: Iterable[tuple[State, str, float | None, str]]) -> None:
    """Record why notices wait. Each item is a state, a reason, the end of the wait, and a JSON list of ids."""
    sql = "UPDATE notices SET state = ?, reason = ?, until = ? WHERE id IN (SELECT value FROM json_each(?))"
    ledger.execute_many(sql, waits)


def active_runs(ledger: Ledger) -> list[ActiveRun]:
    rows = ledger.rows(
        """SELECT runs.id, started, action FROM runs INDEXED BY one_running_per_routine
        CROSS JOIN routines r ON r.key = routine_key WHERE finished IS NULL"""
    )
    return list(map(ActiveRun._make, rows))


def open_messages(ledger: Ledger) -> list[OpenMessage]:
    sql = "SELECT id, channel, owner, urgent FROM messages WHERE owner IS NOT NULL OR rest IS NOT NULL"
    return list(map(OpenMessage._make, ledger.rows(sql)))


def counted_messages(ledger: Ledger, start: float, end: float) -> list[CountedMessage]:
    sql = """SELECT interruption, at, reached, routine_keys FROM messages
        WHERE interruption IS NOT NULL AND at BETWEEN ? AND ? ORDER BY at"""
    rows = ledger.rows(sql, start, end)
    return [CountedMessage(interruption, at, reached, json.loads(keys)) for interruption, at, reached, keys in rows]


def new_interruption(ledger: Ledger) -> int:
    """Return an interruption number that no message has. Use it in the same transaction."""
    return int(ledger.value("SELECT ifnull(max(id), 0) + 1 FROM messages"))


def claim(
    ledger: Ledger,
    channel: str,
    notice_ids: Iterable[int],
    *,
    interruption: int | None,
    routine_keys: Iterable[int],
    urgent: bool,
    owner: str,
    now: float,
) -> int:
    """Create a message that carries these notices and that only `owner` may send, and return its id."""
    sql = """INSERT INTO messages (channel, at, interruption, routine_keys, urgent, owner)
        VALUES (?, ?, ?, ?, ?, ?) RETURNING id"""
    message_id: int = ledger.value(sql, channel, now, interruption, json.dumps(list(routine_keys)), urgent, owner)
    sql = "UPDATE notices SET message_id = ? WHERE id IN (SELECT value FROM json_each(?))"
    ledger.execute(sql, message_id, json.dumps(list(notice_ids)))
    _mark_pending(ledger, message_id, None, None)
    return message_id


def claim_rest(ledger: Ledger, message_id: int, channel: str, owner: str) -> str:
    """Claim a partly sent message, and return its unsent parts as JSON."""
    sql = "UPDATE messages SET channel = ?, owner = ? WHERE id = ? RETURNING rest"
    return str(ledger.value(sql, channel, owner, message_id))


def defer(ledger: Ledger, message_id: int, rest: str | None, reason: str | None, until: float | None) -> None:
    """Release a message to be tried later.

    With `rest`, it resumes where it stopped. Without, nothing was sent, so it is deleted and its notices are freed.
    """
    _mark_pending(ledger, message_id, reason, until)
    if rest:
        ledger.execute("UPDATE messages SET owner = NULL, reached = 1, rest = ? WHERE id = ?", rest, message_id)
    else:
        ledger.execute("UPDATE notices SET message_id = NULL WHERE message_id = ?", message_id)
        ledger.execute("DELETE FROM messages WHERE id = ?", message_id)


def finish(
    ledger: Ledger, message_id: int, state: State, reason: str | None, *, reached: bool, now: float
) -> list[int]:
    """Record a message's outcome, and return the ids of its notices.

    A notice that may have arrived, now or earlier, is `unknown` even after a refusal.
    """
    reached = reached or bool(ledger.value("SELECT reached FROM messages WHERE id = ?", message_id))
    sql = """UPDATE notices SET message_id = NULL, until = NULL, reason = ?2, sent = iif(?1 = 'sent', ?3, sent),
            state = iif(?1 = 'failed' AND doubts + ?5 > 0, 'unknown', ?1), doubts = iif(?1 = 'sent', 0, doubts + ?5)
        WHERE message_id = ?4 RETURNING id"""
    notice_ids = [notice_id for (notice_id,) in ledger.rows(sql, state, reason, now, message_id, reached)]
    ledger.execute(
        "UPDATE messages SET owner = NULL, rest = NULL, reached = reached OR ? WHERE id = ?", reached, message_id
    )
    ledger.execute("DELETE FROM messages WHERE id = ? AND NOT reached", message_id)
    return notice_ids


def outages(ledger: Ledger) -> dict[str, Outage]:
    rows = ledger.rows(f"SELECT {', '.join(Outage._fields)} FROM outages")
    return {row[0]: Outage._make(row) for row in rows}


def record_outage(ledger: Ledger, outage: Outage) -> None:
    ledger.execute("INSERT OR REPLACE INTO outages VALUES (?, ?, ?, ?, ?, ?)", *outage)


def clear_outage(ledger: Ledger, channel: str) -> None:
    ledger.execute("DELETE FROM outages WHERE channel = ?", channel)


def _mark_pending(ledger: Ledger, message_id: int, reason: str | None, until: float | None) -> None:
    """Mark a message's notices as pending. Those being retried keep their own state until the message ends."""
    sql = """UPDATE notices SET state = 'pending', reason = ?, until = ?
        WHERE message_id = ? AND +state IN ('held', 'pending')"""
    ledger.execute(sql, reason, until, message_id)
