"""The buttons that run something: a routine's own, and a proposal's Approve."""

import json
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from apx.ledger import Ledger


class ButtonState(StrEnum):
    OPEN = "open"
    PRESSED = "pressed"
    DECLINED = "declined"
    RESTORED = "restored"
    """It comes from a backup, so it may have been pressed since."""
    SHARED = "shared"
    """The same button was pressed on another notice about the same thing."""


class ProposedCall(NamedTuple):
    """A call to a tool in `tools.ask`."""

    entry: str
    """The entry of `tools.ask` that covers it."""
    server: str | None
    """None for one of `tools.commands`."""
    tool: str
    arguments: str
    """A JSON object with sorted keys, so that equal calls have equal text."""

    @property
    def name(self) -> str:
        return f"{self.server}.{self.tool}" if self.server else self.tool


class StoredButton(NamedTuple):
    id: int
    notice_id: int
    routine_key: int
    label: str
    call: ProposedCall | None
    fingerprint: str
    expires: float
    state: str


def add(
    ledger: Ledger,
    notice_id: int,
    routine_key: int,
    label: str,
    call: ProposedCall | None,
    fingerprint: str,
    expires: float,
    subject: str | None = None,
) -> None:
    sql = """INSERT INTO buttons (notice_id, routine_key, label, call, fingerprint, expires, subject)
        VALUES (?, ?, ?, ?, ?, ?, ?)"""
    ledger.execute(sql, notice_id, routine_key, label, call and json.dumps(call), fingerprint, expires, subject)


def get(ledger: Ledger, button_id: int) -> StoredButton:
    return _select(ledger, "id = ?", button_id)[0]


def of_notices(ledger: Ledger, notice_ids: Iterable[int]) -> dict[int, list[StoredButton]]:
    """Return the buttons, in any state, of those of these notices that have some."""
    found: dict[int, list[StoredButton]] = {}
    for button in _select(ledger, "notice_id IN (SELECT value FROM json_each(?))", json.dumps(list(notice_ids))):
        found.setdefault(button.notice_id, []).append(button)
    return found


def is_proposed(ledger: Ledger, routine_key: int, call: ProposedCall, fingerprint: str, now: float) -> bool:
    """Return whether this very call already waits for the owner."""
    sql = """SELECT 1 FROM buttons WHERE routine_key = ? AND state = 'open' AND call IS NOT NULL
        AND call = ? AND fingerprint = ? AND expires > ?"""
    return bool(ledger.value(sql, routine_key, json.dumps(call), fingerprint, now))


def open_proposals(ledger: Ledger, now: float) -> list[StoredButton]:
    return _select(ledger, "state = 'open' AND call IS NOT NULL AND expires > ?", now)


def close(ledger: Ledger, button_id: int, state: ButtonState) -> None:
    ledger.execute("UPDATE buttons SET state = ? WHERE id = ?", state, button_id)


def press(ledger: Ledger, button_id: int) -> None:
    """Use up a button, and the same button on its routine's other notices about the same thing."""
    close(ledger, button_id, ButtonState.PRESSED)
    sql = """UPDATE buttons SET state = 'shared' WHERE state = 'open' AND subject IS NOT NULL
        AND (routine_key, subject, label) = (SELECT routine_key, subject, label FROM buttons WHERE id = ?)"""
    ledger.execute(sql, button_id)


def _select(ledger: Ledger, condition: str, *values: object) -> list[StoredButton]:
    sql = f"SELECT {', '.join(StoredButton._fields)} FROM buttons WHERE {condition} ORDER BY id"
    found = []
    for button_id, notice_id, routine_key, label, encoded_call, *rest in ledger.rows(sql, *values):
        call = ProposedCall._make(json.loads(encoded_call)) if encoded_call else None
        found.append(StoredButton(button_id, notice_id, routine_key, label, call, *rest))
    return found
