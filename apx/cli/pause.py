import math
import time
from typing import Annotated

import typer

from apx.cli.options import PauseTarget, moment_from, new_app
from apx.cli.output import say
from apx.errors import UsageError
from apx.system.clock import friendly
from apx.workspace import Workspace

app = new_app()


@app.command()
def pause(
    target: PauseTarget = None,
    until: Annotated[str | None, typer.Option(metavar="ISO", help="Default: until `apx resume`.")] = None,
) -> None:
    """Stop a routine, a project or everything on this machine. No file changes."""
    from apx.reconcile import pausing

    workspace = Workspace.open()
    now = time.time()
    workspace.tolerate_broken_config()
    zone = workspace.config.zone
    end = moment_from(until, zone) if until else math.inf
    if end <= now:
        raise UsageError(f"{until} has passed: give a time to come.")
    pausing.pause(workspace, target, end, now)
    end_text = friendly(end, zone) if until else "`apx resume`"
    say(f"Paused {target or 'every project'} until {end_text}.")
