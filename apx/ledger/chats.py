"""What ties a chat's messages, buttons and updates to notices."""

import json
from collections.abc import Sequence

from apx.ledger import Ledger
from apx.system.clock import DAY

_MESSAGE_RETENTION = 365 * DAY
# Longer than a service goes on repeating an update.
_UPDATE_RETENTION = 3 * DAY


def token_for(ledger: Ledger, notice_id: int) -> str:
    """Return the random token that stands for a notice in its buttons, making one if need be."""
    sql = "UPDATE notices SET token = ifnull(token, lower(hex(randomblob(12)))) WHERE id = ? RETURNING token"
    return str(ledger.value(sql, notice_id))


def notice_with_token(ledger: Ledger, token: str) -> int | None:
    notice_id: int | None = ledger.value("SELECT id FROM notices WHERE token = ?", token)
    return notice_id


def record_message(ledger: Ledger, channel: str, message_id: str, notice_ids: Sequence[int], now: float) -> None:
    sql = "INSERT OR REPLACE INTO chat_messages VALUES (?, ?, ?, ?)"
    ledger.execute(sql, channel, message_id, now, json.dumps(notice_ids))


def notices_in(ledger: Ledger, channel: str, message_id: str) -> list[int]:
    stored = ledger.value("SELECT notice_ids FROM chat_messages WHERE channel = ? AND id = ?", channel, message_id)
    return list(json.loads(stored or "[]"))


def record_update(ledger: Ledger, update_id: str, now: float) -> bool:
    """Record an update in the transaction that acts on it. Return False if it has been dealt with before."""
    return bool(ledger.execute("INSERT OR IGNORE INTO chat_updates VALUES (?, ?)", update_id, now).rowcount)


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute("DELETE FROM chat_messages WHERE at < ?", now - _MESSAGE_RETENTION)
    # The latest stay whatever their age: they may be the ones that apx has had no chance to confirm.
    ledger.execute("DELETE FROM chat_updates WHERE at < (SELECT max(at) FROM chat_updates) - ?", _UPDATE_RETENTION)
