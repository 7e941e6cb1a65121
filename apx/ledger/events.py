"""The events that wait for plugins. Triggers write them, and keep only the newest."""

from typing import NamedTuple

from apx.ledger import Ledger


class Event(NamedTuple):
    id: int
    type: str
    subject: str
    """What the event is about, as JSON."""


def waiting(ledger: Ledger, extension_key: int, limit: int) -> list[Event]:
    """Return the events that wait for an extension, oldest first."""
    sql = "SELECT id, type, subject FROM events WHERE extension_key = ? ORDER BY id LIMIT ?"
    return list(map(Event._make, ledger.rows(sql, extension_key, limit)))


def take(ledger: Ledger, event_id: int) -> bool:
    """Remove an event from the queue. Return False if it was no longer waiting."""
    return bool(ledger.execute("DELETE FROM events WHERE id = ?", event_id).rowcount)
