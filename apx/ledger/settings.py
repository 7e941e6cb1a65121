"""Single values that belong to no other subject."""

from apx.ledger import Ledger


def get(ledger: Ledger, name: str) -> str | None:
    value: str | None = ledger.value("SELECT value FROM settings WHERE name = ?", name)
    return value


def put(ledger: Ledger, name: str, value: str) -> None:
    ledger.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)
