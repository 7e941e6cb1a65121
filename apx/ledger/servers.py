"""Applied MCP servers."""

from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger


class DeclaredServer(NamedTuple):
    name: str
    spec: str
    """Canonical JSON of a `spec.servers.Server`."""
    words: str
    scripts: str


def of_project(ledger: Ledger, project_key: int) -> dict[str, DeclaredServer]:
    rows = ledger.rows(
        "SELECT name, spec, words, scripts FROM servers WHERE project_key = ? ORDER BY name", project_key
    )
    return {row[0]: DeclaredServer._make(row) for row in rows}


def replace(ledger: Ledger, project_key: int, servers: Iterable[DeclaredServer]) -> None:
    ledger.execute("DELETE FROM servers WHERE project_key = ?", project_key)
    ledger.execute_many("INSERT INTO servers VALUES (?, ?, ?, ?, ?)", ((project_key, *server) for server in servers))
