"""What the owner has been told about each routine, and the alerts about it that wait for their time."""

from enum import StrEnum
from typing import NamedTuple

from apx.ledger import Ledger


class Failing(StrEnum):
    ACTION = "action"
    RUN = "run"
    """The run failed without reaching its action."""


class Health(NamedTuple):
    failing: str | None = None
    """What fails, for as long as the last alert says so."""
    failing_since: float = 0
    alerted: float = 0
    """When the failure was last mentioned, or 0 if a restore has left that unknown."""
    recovers_at: float | None = None
    """When to announce a recovery, unless the routine fails first."""
    recovered: float = 0
    """When a recovery was last announced."""
    complained: bool = False
    """Whether the owner has been told that `pre` prints only a complaint."""
    quiet_since: float | None = None
    """From when `max_silence` counts. It is infinite while the routine is off or paused."""
    silence_told: bool = False
    cut_told: bool = False
    """Whether the owner has been told that its input is too long to be whole."""


_COLUMNS = ", ".join(Health._fields)


def get(ledger: Ledger, routine_key: int) -> Health:
    row = ledger.row(f"SELECT {_COLUMNS} FROM health WHERE routine_key = ?", routine_key)
    if row is None:
        return Health()
    return Health._make(row)


def put(ledger: Ledger, routine_key: int, health: Health) -> None:
    sql = f"INSERT OR REPLACE INTO health (routine_key, {_COLUMNS}) VALUES (?{', ?' * len(health)})"
    ledger.execute(sql, routine_key, *health)


def restart_silence(ledger: Ledger, routine_key: int, moment: float) -> None:
    sql = """INSERT INTO health (routine_key, quiet_since) VALUES (?1, ?2)
        ON CONFLICT DO UPDATE SET quiet_since = ?2, silence_told = 0"""
    ledger.execute(sql, routine_key, moment)


def first_recovery_at(ledger: Ledger) -> float | None:
    moment: float | None = ledger.value("SELECT min(recovers_at) FROM health WHERE recovers_at IS NOT NULL")
    return moment


def take_recoveries(ledger: Ledger, now: float) -> list[int]:
    """Mark the recoveries that have lasted as announced, and return their routines' keys."""
    sql = """UPDATE health SET failing = NULL, recovers_at = NULL, recovered = ?1
        WHERE recovers_at <= ?1 RETURNING routine_key"""
    return [key for (key,) in ledger.rows(sql, now)]


class SilenceLimit(NamedTuple):
    routine_key: int
    max_silence: str
    is_active: bool
    """Whether the routine is on and not paused."""
    paused_until: float
    quiet_since: float
    told: bool


def silence_limits(ledger: Ledger, now: float) -> list[SilenceLimit]:
    """Return the routines that have `max_silence`."""
    rows = ledger.rows(
        """SELECT key, max_silence, is_on AND paused <= ?, paused, ifnull(quiet_since, since), ifnull(silence_told, 0)
        FROM (
            SELECT r.key, json_extract(spec, '$.max_silence') AS max_silence, enabled AND NOT r.removed AS is_on, since,
                max(ifnull(r.paused_until, 0), ifnull(p.paused_until, 0)) AS paused
            FROM routines r INDEXED BY routines_with_max_silence CROSS JOIN projects p ON p.key = project_key
            WHERE instr(spec, '"max_silence":')
        ) LEFT JOIN health ON routine_key = key WHERE max_silence IS NOT NULL""",
        now,
    )
    return list(map(SilenceLimit._make, rows))
