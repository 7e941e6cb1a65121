"""Problems that are worth one alert if they last, such as a file that stays invalid.

A condition is identified by its kind and a subject, such as a project's key and a server's name. Only this module,
and the trigger that drops plugins' events, know how the two are stored as one key. The outbox turns each condition
into an alert once, when its time comes. Clearing it makes the next occurrence new again.
"""

import time
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from apx.ledger import Ledger


class ConditionKind(StrEnum):
    """What is wrong. The values are stored, and the comments give each kind's subject."""

    CONFIG = "config"  # none
    FETCH = "fetch"  # project key
    FOREIGN = "foreign"  # project key
    UPDATE = "update"  # project key
    INVALID = "invalid"  # project key, file and commit
    HELD = "held"  # project key, kind of hold
    SERVER = "server"  # project key, server name
    SCRIPT = "script"  # routine key
    HOLIDAYS = "holidays"  # routine key
    SKILL = "skill"  # routine key
    MISSED = "missed"  # routine key
    EXTENSION = "extension"  # extension key, kind of problem
    CHANNEL = "channel"  # channel name
    DOUBT = "doubt"  # channel name
    REPLIES = "replies"  # channel name
    DAILY_TOKENS = "daily_tokens"  # day, limit
    FALLBACK = "fallback"  # name of the model that failed


# The kinds whose subject starts with the key of a project, or of a routine. Any other concerns the whole machine.
_ABOUT_A_PROJECT = {
    ConditionKind.FETCH,
    ConditionKind.FOREIGN,
    ConditionKind.UPDATE,
    ConditionKind.INVALID,
    ConditionKind.HELD,
    ConditionKind.SERVER,
}
_ABOUT_A_ROUTINE = {ConditionKind.SCRIPT, ConditionKind.HOLIDAYS, ConditionKind.SKILL, ConditionKind.MISSED}


class Condition(NamedTuple):
    kind: ConditionKind
    key: str
    text: str

    @property
    def project_key(self) -> int | None:
        return int(self.key.split(":")[1]) if self.kind in _ABOUT_A_PROJECT else None

    @property
    def routine_key(self) -> int | None:
        return int(self.key.split(":")[1]) if self.kind in _ABOUT_A_ROUTINE else None

    def is_about(self, *subject: object) -> bool:
        return self.key == key_of(self.kind, *subject)


def record(ledger: Ledger, kind: ConditionKind, *subject: object, text: str, alert_at: float) -> None:
    """Record a condition. If it is already known, its text is refreshed and its alert is never postponed."""
    sql = "INSERT INTO conditions VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET text = ?2, alert_at = min(alert_at, ?3)"
    ledger.execute(sql, key_of(kind, *subject), ledger.redact(text), alert_at)


def clear(ledger: Ledger, kind: ConditionKind, *subject: object) -> None:
    _delete(ledger, key_of(kind, *subject))


def clear_all(ledger: Ledger, kind: ConditionKind, *subject: object) -> None:
    """Clear the conditions of a kind whose subject starts with the given parts."""
    for condition in active(ledger, kind, *subject):
        _delete(ledger, condition.key)


def replace(ledger: Ledger, kind: ConditionKind, *subject: object, texts: Mapping[Any, str], alert_at: float) -> None:
    """Make `texts` the only conditions under a subject. Each of its keys is the last part of a subject."""
    wanted = {key_of(kind, *subject, last) for last in texts}
    for condition in active(ledger, kind, *subject):
        if condition.key not in wanted:
            _delete(ledger, condition.key)
    for last, text in texts.items():
        record(ledger, kind, *subject, last, text=text, alert_at=alert_at)


def text_of(ledger: Ledger, kind: ConditionKind, *subject: object) -> str | None:
    text: str | None = ledger.value("SELECT text FROM conditions WHERE key = ?", key_of(kind, *subject))
    return text


def has_alerted(ledger: Ledger, kind: ConditionKind, *subject: object) -> bool:
    return bool(ledger.value("SELECT alert_at IS NULL FROM conditions WHERE key = ?", key_of(kind, *subject)))


def active(ledger: Ledger, kind: ConditionKind | None = None, *subject: object) -> list[Condition]:
    """List every condition, or those of one kind whose subject starts with the given parts."""
    if kind is None:
        rows = ledger.rows("SELECT key, text FROM conditions ORDER BY key")
    else:
        sql = "SELECT key, text FROM conditions WHERE key = ?1 OR (key >= ?1 || ':' AND key < ?1 || ';') ORDER BY key"
        rows = ledger.rows(sql, key_of(kind, *subject))
    return [Condition(ConditionKind(key.partition(":")[0]), key, text) for key, text in rows]


def first_alert_at(ledger: Ledger) -> float | None:
    moment: float | None = ledger.value("SELECT min(alert_at) FROM conditions")
    return moment


def take_due(ledger: Ledger, now: float) -> dict[str, str]:
    """Mark the due conditions as alerted, and return their texts by key. Record the alerts in the same transaction."""
    return dict(ledger.rows("UPDATE conditions SET alert_at = NULL WHERE alert_at <= ? RETURNING key, text", now))


def postpone(ledger: Ledger, key: str, alert_at: float) -> None:
    ledger.execute("UPDATE conditions SET alert_at = ? WHERE key = ?", alert_at, key)


def key_of(kind: ConditionKind, *subject: object) -> str:
    return ":".join(map(str, (kind, *subject)))


def _delete(ledger: Ledger, key: str) -> None:
    if ledger.execute("DELETE FROM conditions WHERE key = ?", key).rowcount:
        from apx.ledger import alerts

        alerts.end(ledger, key, time.time())
