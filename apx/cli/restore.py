from pathlib import Path
from typing import Annotated

import typer

from apx.cli.common import new_app
from apx.cli.output import echo
from apx.errors import ApxError
from apx.ledger import projects
from apx.system.clock import format_time
from apx.system.home import Home
from apx.workspace import Workspace

app = new_app()


@app.command()
def restore(file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `apx backup` made.")]) -> None:
    """Bring back a backup, in this or a new APX_HOME. Nothing that came due since then is run."""
    from apx.backup.restore import restore_backup

    home = Home.locate()
    try:
        result = restore_backup(home, file.expanduser())
    except ApxError as error:
        raise ApxError(f"{error}\nNothing was changed.") from None
    workspace = Workspace(home)
    echo(f"Restored {home.root} as it was on {format_time(result.made, workspace.zone)}. Slots since then are missed.")
    if result.replaced:
        echo(f"What was there before is kept in {result.replaced}.")
    for project in projects.list_all(workspace.ledger):
        if not project.remote and not project.folder.is_dir():
            echo(
                f"{project.name}'s folder, {project.folder}, is not here. "
                f"Put it back, or run `apx apply DIR --name {project.name}`."
            )
