from datetime import tzinfo
from typing import Annotated

import typer

from apx.cli.common import Json, Limit, new_app
from apx.cli.output import Styled, echo, echo_json
from apx.ledger.history import HistoryEntry, latest
from apx.system.clock import format_time, iso
from apx.workspace import Workspace

app = new_app()

_PAST_TENSE = {"add": "added", "change": "changed", "remove": "removed"}


@app.command()
def history(
    address: Annotated[str | None, typer.Argument(metavar="[ROUTINE]", help="Default: everything.")] = None,
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """Show what was applied, when, and through what. Newest first."""
    workspace = Workspace.open()
    routine_filter = None
    if address:
        routine = workspace.routine(address, removed_too=True)
        routine_filter = routine.project_key, routine.id
    zone = workspace.zone
    entries = latest(workspace.ledger, limit, routine_filter)
    if as_json:
        echo_json([_as_json(entry, zone) for entry in entries])
        return
    for entry in entries:
        what = Styled(f"{_PAST_TENSE[entry.op]} {entry.kind} {entry.project}/{entry.id}", "bold")
        echo(
            f"{format_time(entry.at, zone)}  ",
            what,
            f"  ({entry.source})",
            *(f"\n    {line}" for line in entry.details.splitlines()),
        )
    if not entries:
        echo("Nothing has been applied yet.")


def _as_json(entry: HistoryEntry, zone: tzinfo) -> dict[str, object]:
    return {
        "at": iso(entry.at, zone),
        "project": entry.project,
        "op": entry.op,
        "kind": entry.kind,
        "id": entry.id,
        "details": entry.details.splitlines(),
        "via": entry.via,
        "commit": entry.revision,
        "dirty": bool(entry.dirty),
        "author": entry.author,
    }
