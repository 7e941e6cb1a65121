import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from apx.cli.common import Json, gc_paused, new_app, open_and_recover, warn_if_not_served
from apx.cli.output import echo, echo_err, echo_json
from apx.errors import ApxError, LedgerError, UsageError
from apx.ledger.projects import Project
from apx.workspace import Workspace

app = new_app()


@app.command("apply")
@gc_paused()
def apply_projects(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[DIR|URL]",
            help="A folder, a project's name, or a git remote to follow. "
            "Default: the project around this folder, else every one that is not held.",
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
    trust: Annotated[
        bool, typer.Option("--trust", help="Let routines run on someone else's commit, now checked out. Apply nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make the ledger match the files. The first apply registers the project."""
    from apx.cli.views.plans import echo_plans
    from apx.reconcile.apply import apply
    from apx.reconcile.projects import resolve
    from apx.reconcile.record import Via
    from apx.reconcile.render.report import build_report

    workspace = open_and_recover()
    projects = resolve(workspace, target, path)
    if trust:
        if len(projects) > 1 or name or branch or path or force or manual is not None:
            raise UsageError("--trust is for one project, and takes no other option: `apx apply NAME --trust`.")
        _trust(workspace, projects[0], as_json)
        return
    if len(projects) > 1 and (name or branch or manual is not None):
        raise UsageError("--name, --branch, --manual and --auto are for one project: name its folder.")
    if path and not projects[0].remote:
        raise UsageError("--path is for a git URL. For a folder on this machine, name the folder itself.")
    reports, errors = [], []
    for project in projects:
        try:
            project = _with_options(workspace, project, name, branch, manual)
            is_singled_out = bool(target) or Path.cwd().is_relative_to(project.folder.resolve())
            applied = apply(workspace, project, Via.APPLY, force=force, release=is_singled_out)
            reports.append(build_report(workspace, applied, time.time()))
        except LedgerError:
            raise
        except ApxError as error:
            errors.append(str(error))
    if reports:
        echo_plans(reports, as_json, done=True)
        warn_if_not_served(workspace)
    for message in errors:
        echo_err(message)
    if errors or any(each.problems for each in reports):
        raise typer.Exit(1)


def _with_options(
    workspace: Workspace, project: Project, name: str | None, branch: str | None, manual: bool | None
) -> Project:
    from apx.reconcile.projects import assign_name, on_branch

    project = assign_name(workspace, project, name)
    if branch:
        project = on_branch(project, branch)
    if manual is not None:
        project = replace(project, manual=manual)
    return project


def _trust(workspace: Workspace, project: Project, as_json: bool) -> None:
    from apx.trust.checkout import trust_checkout

    revision = trust_checkout(workspace, project)
    if as_json:
        echo_json({"project": project.name, "trusted": revision})
    elif revision:
        echo(f"{project.name}'s routines may now run on {revision[:7]}. Nothing was applied.")
    else:
        echo(f"{project.name}'s checkout needs no trust: its routines may already run. Nothing was applied.")
