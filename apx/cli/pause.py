import math
import time
from typing import Annotated

import typer

from apx.cli.common import PauseTarget, new_app
from apx.cli.output import echo
from apx.system.clock import format_time
from apx.workspace import Workspace

app = new_app()


@app.command("pause")
def pause_target(
    target: PauseTarget = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Default: until `apx resume`.")] = None,
) -> None:
    """Stop a routine, a project or everything on this machine. No file changes."""
    from apx.tasks.due import parse_end
    from apx.timetable.pause import pause

    workspace = Workspace.open()
    now = time.time()
    workspace.tolerate_broken_config()
    zone = workspace.config.zone
    end = parse_end(until, now, zone) if until else math.inf
    pause(workspace, target, end, now)
    end_text = format_time(end, zone) if until else "`apx resume`"
    echo(f"Paused {target or 'every project'} until {end_text}.")
