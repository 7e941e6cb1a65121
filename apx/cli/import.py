# ruff: noqa: N999 - A command's module has the command's name, and is only ever loaded by that name.
from pathlib import Path
from typing import Annotated

import typer

from apx.cli.common import Json, new_app
from apx.cli.output import echo, echo_json, echo_lines
from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.workspace import Workspace

app = new_app()


@app.command()
def import_jobs(
    tool: Annotated[str, typer.Argument(metavar="crontab|openclaw|hermes|apx", help="The tool that has the jobs.")],
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="Its file or folder. Default: where it keeps them.")
    ] = None,
    project_name: Annotated[
        str | None,
        typer.Option(
            "--project", "-p", metavar="NAME", help="The project. Default: the one around this folder, else Home."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write another tool's jobs as routines, turned off. Nothing changes in that tool."""
    from apx.importers import report, tools, writer

    tool = tool.lower()
    jobs = tools.read_jobs(tool, path)
    if not jobs:
        place = path or tools.TOOLS[tool].TITLE
        raise ApxError(f"apx found no jobs in {place}. Name their file: apx import {tool} PATH")
    workspace = Workspace.open()
    project = _target(workspace, project_name)
    outcomes = writer.import_jobs(workspace, project, tool, jobs)
    if as_json:
        echo_json([outcome.as_json() for outcome in outcomes])
    else:
        echo_lines([line] for line in report.describe(outcomes))
        if not project.key:
            echo("This project is not registered yet: run `apx apply` first.")
    if all(outcome.status == "skipped" for outcome in outcomes):
        raise typer.Exit(1)


def _target(workspace: Workspace, name: str | None) -> Project:
    """Return the project to write to. The one around this folder need not be registered."""
    from apx.reconcile.projects import project_folder

    here = Path.cwd()
    if name is None and not workspace.project_around(here):
        folder = project_folder(here)
        if folder:
            return Project(0, folder.name, folder, str(folder))
    return workspace.project(name)
