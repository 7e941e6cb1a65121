"""Problems that are worth one alert if they last, such as a file that stays invalid.

A key names one problem, like `fetch:3`. The outbox turns each condition into an alert once, when its time comes.
Clearing it makes the next occurrence new again.
"""

from collections.abc import Mapping

from apx.ledger import Ledger


def record(ledger: Ledger, key: str, text: str, alert_at: float) -> None:
    """Record a condition. If it is already known, its text is refreshed and its alert is never postponed."""
    sql = "INSERT INTO conditions VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET text = ?2, alert_at = min(alert_at, ?3)"
    ledger.execute(sql, key, ledger.redact(text), alert_at)


def clear(ledger: Ledger, key: str) -> None:
    ledger.execute("DELETE FROM conditions WHERE key = ?", key)


def replace(ledger: Ledger, prefix: str, texts: Mapping[str, str], alert_at: float) -> None:
    """Make `texts` the only conditions under a prefix. Its keys are given without the prefix."""
    for key in starting_with(ledger, prefix):
        if key.removeprefix(prefix) not in texts:
            clear(ledger, key)
    for name, text in texts.items():
        record(ledger, prefix + name, text, alert_at)


def text_of(ledger: Ledger, key: str) -> str | None:
    text: str | None = ledger.value("SELECT text FROM conditions WHERE key = ?", key)
    return text


def starting_with(ledger: Ledger, prefix: str) -> dict[str, str]:
    """Return the text of each condition under a prefix, by key."""
    return dict(ledger.rows("SELECT key, text FROM conditions WHERE key >= ?1 AND key < ?1 || x'ff'", prefix))


def first_alert_at(ledger: Ledger) -> float | None:
    moment: float | None = ledger.value("SELECT min(alert_at) FROM conditions")
    return moment


def take_due(ledger: Ledger, now: float) -> list[str]:
    """Mark the due conditions as alerted, and return their texts. Record the alerts in the same transaction."""
    rows = ledger.rows("UPDATE conditions SET alert_at = NULL WHERE alert_at <= ? RETURNING text", now)
    return [text for (text,) in rows]
