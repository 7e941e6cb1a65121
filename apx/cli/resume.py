import time

from apx.cli.opening import remark_if_not_served
from apx.cli.options import PauseTarget, new_app
from apx.cli.output import say
from apx.workspace import Workspace

app = new_app()


@app.command()
def resume(target: PauseTarget = None) -> None:
    """End a pause. Slots that fell inside it do not run."""
    from apx.reconcile import pausing

    workspace = Workspace.open()
    workspace.tolerate_broken_config()
    pausing.resume(workspace, target, time.time())
    say(f"Resumed {target or 'everything'}.")
    remark_if_not_served(workspace)
