"""Applied MCP servers."""

from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger, script_columns
from apx.system.approved_scripts import ApprovedScripts


class DeclaredServer(NamedTuple):
    name: str
    spec: str
    """Canonical JSON of a `spec.servers.Server`."""
    scripts: ApprovedScripts


def of_project(ledger: Ledger, project_key: int) -> dict[str, DeclaredServer]:
    rows = ledger.rows(
        "SELECT name, spec, words, scripts FROM servers WHERE project_key = ? ORDER BY name", project_key
    )
    return {
        name: DeclaredServer(name, spec, script_columns.decode(paths, hashes)) for name, spec, paths, hashes in rows
    }


def replace(ledger: Ledger, project_key: int, servers: Iterable[DeclaredServer]) -> None:
    ledger.execute("DELETE FROM servers WHERE project_key = ?", project_key)
    rows = ((project_key, server.name, server.spec, *script_columns.encode(server.scripts)) for server in servers)
    ledger.execute_many("INSERT INTO servers VALUES (?, ?, ?, ?, ?)", rows)
