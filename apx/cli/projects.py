import time
from typing import Annotated

import typer

from apx.cli.options import Json, new_app
from apx.cli.output import say, say_json, say_table
from apx.ledger import projects, routines
from apx.system.git import without_password
from apx.workspace import Workspace

app = new_app()


@app.callback(invoke_without_command=True)
def listing(context: typer.Context, as_json: Json = False) -> None:
    """List the registered projects, or remove one."""
    if context.invoked_subcommand:
        return
    ledger = Workspace.open().ledger
    counts = routines.counts(ledger)
    found = [
        {
            "name": project.name,
            "folder": str(project.folder),
            "remote": project.remote and without_password(project.remote),
            "branch": project.branch,
            "commit": project.revision,
            "routines": counts.get(project.key, 0),
            "manual": project.manual,
            "paused": (project.paused_until or 0) > time.time(),
        }
        for project in projects.every(ledger)
    ]
    if as_json:
        say_json(found)
        return
    rows = [
        [
            f"{each['name']}{' (paused)' if each['paused'] else ''}",
            *(str(each["routines"]), str(each["branch"] or ""), "manual" if each["manual"] else "auto"),
            str(each["remote"] or each["folder"]),
        ]
        for each in found
    ]
    say_table(("project", "routines", "branch", "applies", "from"), rows)


@app.command()
def rm(name: Annotated[str, typer.Argument(help="The project's name.")]) -> None:
    """Stop running a project. Its files and its history stay."""
    from apx.reconcile import registry

    workspace = Workspace.open()
    registry.forget(workspace, workspace.project(name), time.time())
    say(f"Removed {name}. Its files and history are kept; `apx apply` brings it back.")
