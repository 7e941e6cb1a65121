import time
from typing import Annotated

import typer

from apx.cli.common import Json, new_app
from apx.cli.output import echo, echo_json, echo_table
from apx.ledger import clones, projects, routines
from apx.ledger.projects import Project
from apx.system.clock import iso
from apx.system.git import without_password
from apx.workspace import Workspace

app = new_app()


@app.callback(invoke_without_command=True)
def list_projects(context: typer.Context, as_json: Json = False) -> None:
    """List the registered projects, or remove one."""
    if context.invoked_subcommand:
        return
    workspace = Workspace.open()
    ledger = workspace.ledger
    counts = routines.counts(ledger)
    found = [(project, counts.get(project.key, 0)) for project in projects.list_all(ledger)]
    if as_json:
        echo_json([_as_json(workspace, *each) for each in found])
    else:
        echo_table(("project", "routines", "branch", "applies", "from"), (_row(*each) for each in found))


@app.command()
def rm(name: Annotated[str, typer.Argument(help="The project's name.")]) -> None:
    """Stop running a project. Its files and its history stay."""
    from apx.reconcile.projects import unregister

    workspace = Workspace.open()
    unregister(workspace, workspace.project(name), time.time())
    echo(f"Removed {name}. Its files and history are kept; `apx apply` brings it back.")


def _row(project: Project, routine_count: int) -> list[str]:
    return [
        f"{project.name} (paused)" if project.is_paused(time.time()) else project.name,
        str(routine_count),
        project.branch or "",
        "manual" if project.manual else "auto",
        without_password(project.remote) if project.remote else str(project.folder),
    ]


def _as_json(workspace: Workspace, project: Project, routine_count: int) -> dict[str, object]:
    remote = clones.remote_status(workspace.ledger, project)
    return {
        "name": project.name,
        "folder": str(project.folder),
        "remote": without_password(project.remote) if project.remote else project.remote,
        "branch": project.branch,
        "commit": project.revision,
        "fetched": iso(remote.fetched, workspace.zone),
        "waiting_commit": remote.waiting,
        "routines": routine_count,
        "manual": project.manual,
        "paused": project.is_paused(time.time()),
    }
