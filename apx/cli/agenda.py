import time
from itertools import islice
from typing import Annotated

import typer

from apx.cli.common import Json, new_app, parse_time_option
from apx.cli.output import echo, echo_err, echo_json, echo_table
from apx.errors import UsageError
from apx.system.clock import WEEK, format_time, iso
from apx.workspace import Workspace

app = new_app()


@app.command("agenda")
def list_slots(
    start: Annotated[str | None, typer.Option("--from", metavar="WHEN", help="Default: now.")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Default: 7 days later.")] = None,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, max=1_000_000, help="The most slots to show.")
    ] = 100_000,
    as_json: Json = False,
) -> None:
    """List the slots to come."""
    from apx.timetable.agenda import agenda

    workspace = Workspace.open()
    zone = workspace.config_summary.zone
    first = parse_time_option(start, zone) if start else time.time()
    last = parse_time_option(until, zone) if until else first + WEEK
    if last < first:
        raise UsageError("--until is before the start.")
    slots = list(islice(agenda(workspace, first, last), limit + 1))
    shown = slots[:limit]
    if as_json:
        echo_json([{"at": iso(at, zone), "project": routine.project, "routine": routine.id} for at, routine in shown])
    elif slots:
        times = {at: format_time(at, zone) for at in dict(shown)}
        rows = [(times[at], routine.address, routine.action) for at, routine in shown]
        echo_table(("when", "routine", "action"), rows)
    else:
        echo("Nothing is due in that time.")
    if len(slots) > limit:
        echo_err(f"These are only the first {limit:,}. Shorten the span, or raise --limit.")
