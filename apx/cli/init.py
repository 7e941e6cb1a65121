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
        say("\n".join(f"Wrote and applied {path}" for path in written) or "Home has the secretary's routines already.")
        if not workspace.config.models:
            say("Opening and closing the day need a model, and will fail without one. Add one with `apx setup`.")
        remark_if_not_served(workspace)
    elif path := starters.start_project(folder or Path()):
        say(f"Wrote {path}\nEdit it, then run `apx apply{f' {folder}' if folder else ''}`.")
    else:
        say("This is a project already, and has been left as it is.")
