from pathlib import Path
from typing import Annotated

import typer

from apx.cli.common import new_app
from apx.cli.output import echo
from apx.errors import ApxError
from apx.ledger import projects
from apx.system.home import Home
from apx.workspace import Workspace

app = new_app()


@app.command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it, as a .tar.gz.")]) -> None:
    """Save the config, Home, secrets, history and followed projects in one private file."""
    from apx.backup.create import create_backup

    home = Home.locate()
    home.require_whole()
    # With a mistyped APX_HOME, an empty backup would replace a good one.
    if not home.state.is_dir():
        raise ApxError(f"There is nothing to back up in {home.root}. Check APX_HOME.")
    workspace = Workspace(home)
    create_backup(workspace, file.expanduser())
    echo(f"Saved {home.root} in {file}. It holds your secrets, so only you can read it.")
    for project in projects.list_all(workspace.ledger):
        if not project.remote and not project.is_home:
            echo(f"{project.name}'s own folder, {project.folder}, is not in it.")
