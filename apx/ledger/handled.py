"""What each routine has handled: items for `call: new`, and the whole output for `{{changes}}`."""

import zlib
from collections.abc import Iterable

from apx.ledger import Ledger


def items(ledger: Ledger, routine_key: int, scope: str) -> list[str]:
    """List the handled items of a scope, oldest first."""
    sql = "SELECT item FROM handled_items WHERE routine_key = ? AND scope = ? ORDER BY at"
    return [item for (item,) in ledger.rows(sql, routine_key, scope)]


def add_items(ledger: Ledger, routine_key: int, scoped_items: Iterable[tuple[str, str]], now: float) -> None:
    rows = ((routine_key, scope, item, now) for scope, item in scoped_items)
    ledger.execute_many("INSERT OR IGNORE INTO handled_items VALUES (?, ?, ?, ?)", rows)


def forget_items(ledger: Ledger, routine_key: int, scoped_items: Iterable[tuple[str, str]]) -> None:
    rows = ((routine_key, scope, item) for scope, item in scoped_items)
    ledger.execute_many("DELETE FROM handled_items WHERE routine_key = ? AND scope = ? AND item = ?", rows)


def has_output(ledger: Ledger, routine_key: int) -> bool:
    return bool(ledger.value("SELECT 1 FROM handled_outputs WHERE routine_key = ?", routine_key))


def output(ledger: Ledger, routine_key: int) -> str | None:
    compressed = ledger.value("SELECT output FROM handled_outputs WHERE routine_key = ?", routine_key)
    if compressed is None:
        return None
    return zlib.decompress(compressed).decode()


def put_output(ledger: Ledger, routine_key: int, text: str) -> None:
    compressed = zlib.compress(text.encode(), level=1)
    ledger.execute("INSERT OR REPLACE INTO handled_outputs VALUES (?, ?)", routine_key, compressed)
