import time
from dataclasses import replace
from typing import Annotated

import typer

from apx.cli.opening import open_recovered, remark_if_not_served
from apx.cli.options import Json, new_app
from apx.cli.output import complain
from apx.errors import ApxError, LedgerError, UsageError

app = new_app()


@app.command()
def apply(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[DIR|URL]",
            help="A folder, a project's name, or a git remote to follow. "
            "Default: the project around this folder, else every one.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The project's name. Default: its folder's.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Apply even if most routines, or the folder, are gone.")
    ] = False,
    manual: Annotated[
        bool | None, typer.Option("--manual/--auto", help="Whether `apx serve` leaves its edits for you to apply.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option("--branch", metavar="BRANCH", help="Make this the project's branch.")
    ] = None,
    path: Annotated[str, typer.Option("--path", metavar="PATH", help="The project's folder inside a remote.")] = "",
    as_json: Json = False,
) -> None:
    """Make the ledger match the files. The first apply registers the project."""
    from apx.cli.plans import say_plans
    from apx.reconcile import applying, registry
    from apx.reconcile.recording import Via
    from apx.reconcile.report import report

    workspace = open_recovered()
    projects = registry.resolve(workspace, target, path)
    if len(projects) > 1 and (name or branch or manual is not None):
        raise UsageError("--name, --branch, --manual and --auto are for one project: name its folder.")
    if path and not projects[0].remote:
        raise UsageError("--path is for a git URL. For a folder on this machine, name the folder itself.")
    reports, errors = [], []
    for project in projects:
        try:
            project = registry.with_name(workspace, project, name)
            if branch:
                project = registry.on_branch(project, branch)
            if manual is not None:
                project = replace(project, manual=manual)
            applied = applying.apply(workspace, project, Via.APPLY, force=force)
            reports.append(report(workspace, applied, time.time()))
        except LedgerError:
            raise
        except ApxError as error:
            errors.append(str(error))
    if reports:
        say_plans(reports, as_json, done=True)
        remark_if_not_served(workspace)
    for message in errors:
        complain(message)
    if errors or any(each.problems for each in reports):
        raise typer.Exit(1)
