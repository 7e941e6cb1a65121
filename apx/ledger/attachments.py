"""The files that go with a notice, as they were when its run ended."""

import json
from collections.abc import Iterable

from apx.ledger import Ledger
from apx.system.clock import DAY

_RETENTION = 30 * DAY


def add(ledger: Ledger, notice_id: int, name: str, content: bytes) -> None:
    ledger.execute("INSERT INTO attachments VALUES (?, ?, ?)", notice_id, name, content)


def names_of(ledger: Ledger, notice_ids: Iterable[int]) -> dict[int, list[str]]:
    """Return the file names of those of these notices that have some."""
    sql = "SELECT notice_id, name FROM attachments WHERE notice_id IN (SELECT value FROM json_each(?)) ORDER BY 1, 2"
    found: dict[int, list[str]] = {}
    for notice_id, name in ledger.rows(sql, json.dumps(list(notice_ids))):
        found.setdefault(notice_id, []).append(name)
    return found


def content_of(ledger: Ledger, notice_id: int, name: str) -> bytes | None:
    sql = "SELECT content FROM attachments WHERE notice_id = ? AND name = ?"
    content: bytes | None = ledger.value(sql, notice_id, name)
    return content


def prune(ledger: Ledger, now: float) -> None:
    """Delete the files of old notices, unless the notice has yet to arrive or to come again."""
    sql = """DELETE FROM attachments WHERE notice_id NOT IN (SELECT notice_id FROM reminders WHERE notice_id)
        AND EXISTS (SELECT 1 FROM notices WHERE id = notice_id AND made < ? AND state IN ('sent', 'inbox'))"""
    ledger.execute(sql, now - _RETENTION)
