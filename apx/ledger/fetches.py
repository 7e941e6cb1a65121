"""The last answer from each address that a routine fetches, which makes the next request conditional."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from apx.ledger import Ledger


class LastFetch(NamedTuple):
    etag: str | None = None
    modified: str | None = None
    body_digest: str | None = None
    retry_at: float = 0
    """The server has asked for no request before this moment."""
    failures: int = 0
    """How many runs in a row have asked, and got no usable answer."""
    parsed: bytes | None = None
    """What the parser made of the body, as compressed JSON."""


def get(ledger: Ledger, routine_key: int, request: str) -> LastFetch:
    sql = f"SELECT {', '.join(LastFetch._fields)} FROM fetches WHERE routine_key = ? AND request = ?"
    return LastFetch(*ledger.row(sql, routine_key, request) or ())


def put(ledger: Ledger, routine_key: int, request: str, fetch: LastFetch) -> None:
    ledger.execute("INSERT OR REPLACE INTO fetches VALUES (?, ?, ?, ?, ?, ?, ?, ?)", routine_key, request, *fetch)


def keep_only(ledger: Ledger, routine_key: int, requests: Sequence[str]) -> None:
    sql = "DELETE FROM fetches WHERE routine_key = ? AND request NOT IN (SELECT value FROM json_each(?))"
    ledger.execute(sql, routine_key, json.dumps(requests))
