"""Applied MCP servers."""

from typing import NamedTuple

from apx.ledger import Ledger


class Declared(NamedTuple):
    name: str
    spec: str
    """Canonical JSON of a `spec.servers.Server`."""
    words: str
    scripts: str


def of_project(ledger: Ledger, project_key: int) -> dict[str, Declared]:
    rows = ledger.rows(
        "SELECT name, spec, words, scripts FROM servers WHERE project_key = ? ORDER BY name", project_key
    )
    return {row[0]: Declared._make(row) for row in rows}


def put(ledger: Ledger, project_key: int, server: Declared) -> None:
    ledger.execute("INSERT OR REPLACE INTO servers VALUES (?, ?, ?, ?, ?)", project_key, *server)


def remove(ledger: Ledger, project_key: int, name: str) -> None:
    ledger.execute("DELETE FROM servers WHERE project_key = ? AND name = ?", project_key, name)
