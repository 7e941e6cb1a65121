"""Reminders, and notices that were put off with Later."""

from typing import NamedTuple

from apx.ledger import Ledger


class Reminder(NamedTuple):
    id: int
    at: float
    text: str
    channel: str | None
    notice_id: int | None
    """The notice that was put off, if it is not a plain reminder."""
    repeated: bool


_COLUMNS = ", ".join(Reminder._fields)


def add(ledger: Ledger, at: float, text: str, channel: str | None, notice_id: int | None = None) -> int:
    """Add a reminder. Putting a notice off again replaces its earlier time."""
    sql = "INSERT OR REPLACE INTO reminders (at, text, channel, notice_id) VALUES (?, ?, ?, ?) RETURNING id"
    return int(ledger.value(sql, at, text, channel, notice_id))


def list_all(ledger: Ledger) -> list[Reminder]:
    return list(map(Reminder._make, ledger.rows(f"SELECT {_COLUMNS} FROM reminders ORDER BY at, id")))


def remove(ledger: Ledger, reminder_id: int) -> bool:
    return bool(ledger.execute("DELETE FROM reminders WHERE id = ?", reminder_id).rowcount)


def first_at(ledger: Ledger) -> float | None:
    moment: float | None = ledger.value("SELECT min(at) FROM reminders")
    return moment


def take_due(ledger: Ledger, now: float) -> list[Reminder]:
    """Delete the reminders that are due, and return them. Record their notices in the same transaction."""
    rows = ledger.rows(f"DELETE FROM reminders WHERE at <= ? RETURNING {_COLUMNS}", now)
    return sorted(map(Reminder._make, rows), key=lambda reminder: reminder.at)
