from pathlib import Path
from typing import Annotated

import typer

from apx.cli.common import new_app, warn_if_not_served
from apx.cli.output import echo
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
    from apx.reconcile import scaffold

    if secretary and folder:
        raise UsageError("The secretary lives in Home, so --secretary takes no folder.")
    if secretary:
        workspace = Workspace.open()
        written = scaffold.add_secretary(workspace)
        for file in written:
            echo(f"Wrote and applied {file}")
        if not written:
            echo("Home has the secretary's routines already.")
        elif not workspace.config.models:
            echo(scaffold.OFF_WITHOUT_MODEL)
        warn_if_not_served(workspace)
        return
    path = scaffold.write_example(folder or Path())
    if path:
        command = f"apx apply {folder}" if folder else "apx apply"
        echo(f"Wrote {path}\nEdit it, then run `{command}`.")
    else:
        echo("This is a project already, and has been left as it is.")
