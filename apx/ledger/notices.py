"""Storing and querying notices. Their delivery is recorded in a module of its own."""

import json
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from apx.ledger import Ledger
from apx.system.clock import WEEK

MAX_NOTICES = 100_000
# A proposal starts with this, as does the account of how any press ended. No other notice is sent with it.
PROPOSAL_MARK = "🔏"


class Kind(StrEnum):
    ORDINARY = "ordinary"
    ANCHOR = "anchor"
    REQUESTED = "requested"
    """The notice comes from Run now, or the owner asked for it to be sent again."""
    ALERT = "alert"


class State(StrEnum):
    SENT = "sent"
    HELD = "held"
    PARKED = "parked"
    PENDING = "pending"
    FAILED = "failed"
    UNKNOWN = "unknown"
    INBOX = "inbox"


class Role(StrEnum):
    """What a notice is, when it is neither a routine's own nor an alert."""

    PROPOSAL = "proposal"
    RESPONSE = "response"
    """It follows the owner's reply, press or command."""
    REMINDER = "reminder"


class Notice(NamedTuple):
    id: int
    made: float
    kind: str
    project: str | None
    routine: str | None
    routine_name: str | None
    run_id: int | None
    channel: str | None
    """None means the default channel."""
    markdown: bool
    state: str
    reason: str | None
    until: float | None
    sent: float | None
    repeated: bool
    told_by: int | None
    """The id of the team run whose update includes this notice."""
    text: str
    role: str | None = None
    original_id: int | None = None
    """The id of the notice that this one brings back after Later."""

    @property
    def may_be_a_repeat(self) -> bool:
        return bool(self.repeated) or self.state == State.UNKNOWN

    @property
    def source_id(self) -> int:
        """The id under which its buttons and files are kept."""
        return self.original_id or self.id


_SELECT = """
    SELECT n.id, made, kind, p.name, r.id, ifnull(json_extract(r.spec, '$.name'), r.id), run_id, channel, markdown,
        state, reason, until, sent, repeated, told_by, text, role, original_id
    FROM notices n LEFT JOIN routines r ON r.key = routine_key LEFT JOIN projects p ON p.key = project_key"""
_IN_JSON_LIST = "IN (SELECT value FROM json_each(?))"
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
    role: Role | None = None,
) -> int:
    sql = """INSERT INTO notices (text, kind, state, routine_key, run_id, channel, markdown, made, role)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
    return int(ledger.value(sql, text, kind, state, routine_key, run_id, channel, markdown, now, role))


def add_again(ledger: Ledger, notice_id: int, state: State, now: float) -> int:
    """Add a copy of a notice, as an anchor, and return its id."""
    sql = """INSERT INTO notices (text, kind, state, routine_key, run_id, channel, markdown, made, role, original_id)
        SELECT text, 'anchor', ?, routine_key, iif(kind = 'alert', NULL, run_id), channel, markdown, ?, role, id
        FROM notices WHERE id = ? RETURNING id"""
    return int(ledger.value(sql, state, now, notice_id))


def mark_as_repeat(ledger: Ledger, notice_id: int) -> None:
    ledger.execute("UPDATE notices SET repeated = 1 WHERE id = ?", notice_id)


def get(ledger: Ledger, notice_id: int) -> Notice | None:
    found = by_ids(ledger, [notice_id])
    return found[0] if found else None


def by_ids(ledger: Ledger, ids: Iterable[int]) -> list[Notice]:
    """Return the notices with these ids, oldest first."""
    return _select(ledger, f"WHERE n.id {_IN_JSON_LIST} ORDER BY n.id", json.dumps(list(ids)))


def later_alert(ledger: Ledger, notice_id: int) -> Notice | None:
    """Return the latest alert about a notice's routine, if it was made after that notice."""
    sql = """SELECT id FROM notices INDEXED BY notices_by_routine
        WHERE routine_key = (SELECT routine_key FROM notices WHERE id = ?1) AND id > ?1 AND kind = 'alert'
        ORDER BY id DESC LIMIT 1"""
    row = ledger.row(sql, notice_id)
    return get(ledger, row[0]) if row else None


def total_length(ledger: Ledger, ids: Iterable[int]) -> int:
    sql = f"SELECT total(length(text)) FROM notices WHERE id {_IN_JSON_LIST}"
    return int(ledger.value(sql, json.dumps(list(ids))))


def of_runs(ledger: Ledger, run_ids: Iterable[int]) -> list[Notice]:
    return _select(ledger, f"WHERE run_id {_IN_JSON_LIST} AND kind != 'alert'", json.dumps(list(run_ids)))


def latest(ledger: Ledger, limit: int, state: State | None = None) -> list[Notice]:
    """Return the most recent notices, newest first."""
    return _select(ledger, "WHERE state = ifnull(?, state) ORDER BY n.id DESC LIMIT ?", state, limit)


def counts(ledger: Ledger) -> dict[str, int]:
    """Count the notices in each state. A team update and the notices that it includes count as one."""
    return dict(ledger.rows("SELECT state, count(*) FROM notices WHERE told_by IS NULL GROUP BY state"))


def unsent_states(ledger: Ledger) -> dict[int, str]:
    """Return, by run id, the state of each run's notice that is still to reach a channel."""
    sql = """SELECT run_id, state FROM notices
        WHERE state IN ('failed', 'unknown', 'held', 'parked', 'pending') AND told_by IS NULL
        AND run_id IS NOT NULL AND kind != 'alert'"""
    return dict(ledger.rows(sql))


def undelivered_ids(ledger: Ledger) -> list[int]:
    """Return the ids of the failed and unknown notices that no message or team update is carrying."""
    sql = "SELECT id FROM notices WHERE state IN ('failed', 'unknown') AND told_by IS NULL AND message_id IS NULL"
    return [notice_id for (notice_id,) in ledger.rows(sql)]


def made_without_channel(ledger: Ledger, after_id: int) -> list[int]:
    sql = "SELECT id FROM notices INDEXED BY notices_by_state WHERE state = 'inbox' AND told_by IS NULL AND id > ?"
    return [notice_id for (notice_id,) in ledger.rows(sql, after_id)]


def send_again(ledger: Ledger, notice_id: int) -> bool:
    """Queue a notice to be sent again. Return False if a message is carrying it now."""
    sql = """UPDATE notices SET repeated = repeated OR state IN ('sent', 'unknown'), state = 'pending',
        doubts = iif(state = 'unknown', 1, min(doubts, 1)), suspect = 0,
        kind = 'requested', run_id = iif(kind = 'alert', NULL, run_id), reason = NULL, until = NULL, told_by = NULL
        WHERE id = ? AND message_id IS NULL"""
    return bool(ledger.execute(sql, notice_id).rowcount)


def parked(ledger: Ledger) -> list[Notice]:
    """Return the notices that wait for a team update, oldest first."""
    return _select(ledger, f"WHERE {_PARKED} ORDER BY +n.id")


def parked_since(ledger: Ledger) -> dict[int, float]:
    """Return when each parked notice was made, by its id."""
    return dict(ledger.rows(f"SELECT id, made FROM notices WHERE {_PARKED}"))


def unpark(ledger: Ledger, ids: Iterable[int], state: State) -> None:
    ledger.execute(
        f"UPDATE notices SET state = ? WHERE id {_IN_JSON_LIST} AND +{_PARKED}", state, json.dumps(list(ids))
    )


def attach_to_team_run(ledger: Ledger, ids: Iterable[int], run_id: int) -> None:
    """Make these parked notices part of a team run's update. Record its notice in the same transaction."""
    sql = f"""UPDATE notices SET told_by = ?1,
            state = ifnull((SELECT state FROM notices WHERE run_id = ?1 AND kind != 'alert'), state)
        WHERE id IN (SELECT value FROM json_each(?2)) AND +{_PARKED}"""
    ledger.execute(sql, run_id, json.dumps(list(ids)))


def prune(ledger: Ledger, now: float) -> None:
    """Delete old notices and finished messages. An undelivered notice is never deleted."""
    ledger.execute(
        "DELETE FROM notices WHERE id <= (SELECT max(id) FROM notices) - ? AND state IN ('sent', 'inbox')", MAX_NOTICES
    )
    ledger.execute("DELETE FROM messages WHERE abs(at - ?) > ? AND owner IS NULL AND rest IS NULL", now, 5 * WEEK)


def _select(ledger: Ledger, clauses: str, *values: object) -> list[Notice]:
    return list(map(Notice._make, ledger.rows(f"{_SELECT} {clauses}", *values)))
