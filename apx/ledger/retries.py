"""The `failed` and `unknown` notices that apx tries again by itself, each at its `until`."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger

# A service that takes every message and confirms none must not be sent copies without end.
MAX_DOUBTS = 3

_UNDELIVERED = f"state IN ('failed', 'unknown') AND told_by IS NULL AND message_id IS NULL AND doubts < {MAX_DOUBTS}"


class RetryGroup(NamedTuple):
    """Notices that are to be tried again at the same time."""

    ids: str
    """The notices' ids, as a JSON list."""
    kind: str
    channel: str | None
    until: float
    suspect: bool


def scheduled(ledger: Ledger) -> list[RetryGroup]:
    sql = f"""SELECT json_group_array(id), kind, channel, until, suspect FROM notices INDEXED BY notices_by_state
        WHERE {_UNDELIVERED} AND until IS NOT NULL GROUP BY until, kind, channel, suspect"""
    return list(map(RetryGroup._make, ledger.rows(sql)))


def named_channels(ledger: Ledger) -> list[str | None]:
    """Return the channels that the notices to be tried again were meant for. None is the default one."""
    sql = f"SELECT DISTINCT channel FROM notices INDEXED BY notices_by_state WHERE {_UNDELIVERED}"
    return [channel for (channel,) in ledger.rows(sql)]


def make_due(ledger: Ledger, channel: str | None, now: float) -> None:
    sql = f"UPDATE notices INDEXED BY notices_by_state SET until = ? WHERE {_UNDELIVERED} AND channel IS ?"
    ledger.execute(sql, now, channel)


def schedule(ledger: Ledger, ids: Iterable[int], until: float, *, max_doubts: int = MAX_DOUBTS) -> None:
    """Set when to try these notices again, but for those that may have arrived `max_doubts` times."""
    sql = "UPDATE notices SET until = ? WHERE id IN (SELECT value FROM json_each(?)) AND doubts < ?"
    ledger.execute(sql, until, json.dumps(list(ids)), max_doubts)


def mark_suspect(ledger: Ledger, ids: Iterable[int]) -> None:
    ledger.execute("UPDATE notices SET suspect = 1 WHERE id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))
