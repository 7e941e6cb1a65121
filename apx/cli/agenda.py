import time
from itertools import islice
from typing import Annotated

import typer

from apx.cli.options import Json, moment_from, new_app
from apx.cli.output import complain, say, say_json, say_table
from apx.errors import UsageError
from apx.system.clock import WEEK, friendly, iso
from apx.workspace import Workspace

app = new_app()


@app.command()
def agenda(
    start: Annotated[str | None, typer.Option("--from", metavar="ISO", help="Default: now.")] = None,
    until: Annotated[str | None, typer.Option(metavar="ISO", help="Default: 7 days later.")] = None,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, max=1_000_000, help="The most slots to show.")
    ] = 100_000,
    as_json: Json = False,
) -> None:
    """List the slots to come."""
    from apx.reconcile import timetable

    workspace = Workspace.open()
    zone = workspace.config.zone
    first = moment_from(start, zone) if start else time.time()
    last = moment_from(until, zone) if until else first + WEEK
    if last < first:
        raise UsageError("--until is before the start.")
    slots = list(islice(timetable.agenda(workspace, first, last), limit + 1))
    shown = slots[:limit]
    if as_json:
        say_json([{"at": iso(at, zone), "project": routine.project, "routine": routine.id} for at, routine in shown])
    elif slots:
        rows = [[friendly(at, zone), routine.address, routine.action] for at, routine in shown]
        say_table(("when", "routine", "action"), rows)
    else:
        say("Nothing is due in that time.")
    if len(slots) > limit:
        complain(f"These are only the first {limit:,}. Shorten the span, or raise --limit.")
