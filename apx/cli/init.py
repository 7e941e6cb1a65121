from pathlib import Path
from typing import Annotated

import typer

from apx.cli.opening import remark_if_not_served
from apx.cli.options import new_app
from apx.cli.output import say
from apx.errors import UsageError
from apx.workspace import Workspace

app = new_app()


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Default: this folder.")] = None,
    secretary: Annotated[
        bool, typer.Option("--secretary", help="Add the secretary's four routines to Home instead.")
    ] = False,
) -> None:
    """Start a project with an example routine. No file is ever overwritten."""
    from apx.reconcile import starters

    if secretary and folder:
        raise UsageError("The secretary lives in Home, so --secretary takes no folder.")
    if secretary:
        workspace = Workspace.open()
        written = starters.add_secretary(workspace)
        for file in written:
            say(f"Wrote and applied {file}")
        if not written:
            say("Home has the secretary's routines already.")
        if not workspace.config.models:
            say("Opening and closing the day need a model, and will fail without one. Add one with `apx setup`.")
        remark_if_not_served(workspace)
        return
    path = starters.start_project(folder or Path())
    if path:
        command = f"apx apply {folder}" if folder else "apx apply"
        say(f"Wrote {path}\nEdit it, then run `{command}`.")
    else:
        say("This is a project already, and has been left as it is.")
