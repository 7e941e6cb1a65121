"""What a routine's agent knows of its earlier runs."""

from apx.ledger import Ledger, shared_texts
from apx.ledger.runs import NOT_AN_ANSWER


def notes(ledger: Ledger, routine_key: int) -> str:
    return str(ledger.value("SELECT notes FROM memory WHERE routine_key = ?", routine_key) or "")


def save_notes(ledger: Ledger, routine_key: int, text: str) -> None:
    ledger.execute("INSERT OR REPLACE INTO memory VALUES (?, ?)", routine_key, text)


def last_notices(ledger: Ledger, routine_key: int, limit: int) -> list[tuple[float, str]]:
    """Return the time and text of a routine's most recent notices, oldest first."""
    sql = f"""SELECT finished, {shared_texts.column("output")} FROM runs
        WHERE routine_key = ? AND outcome = 'notified' AND {NOT_AN_ANSWER} ORDER BY id DESC LIMIT ?"""
    return ledger.rows(sql, routine_key, limit)[::-1]
