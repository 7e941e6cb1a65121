import time

from apx.cli.common import PauseTarget, new_app, warn_if_not_served
from apx.cli.output import echo
from apx.workspace import Workspace

app = new_app()


@app.command()
def resume(target: PauseTarget = None) -> None:
    """End a pause. Slots that fell inside it do not run."""
    from apx.timetable import pause

    workspace = Workspace.open()
    workspace.tolerate_broken_config()
    pause.resume(workspace, target, time.time())
    echo(f"Resumed {target or 'everything'}.")
    warn_if_not_served(workspace)
