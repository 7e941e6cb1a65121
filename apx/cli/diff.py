import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from apx.cli.common import Json, OtherModel, Replay, new_app
from apx.cli.output import echo
from apx.errors import UsageError
from apx.ledger import runs
from apx.system.home import Home
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.reconcile.render.report import Report

app = new_app()

CHANGES_PENDING = 3


@app.command()
def diff(
    target: Annotated[
        str | None, typer.Argument(metavar="[DIR]", help="Default: the project around this folder, else every one.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Compare with a git revision, not the ledger.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a comment for a pull request.")] = False,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 3 if there are changes.")] = False,
    replay: Replay = None,
    model: OtherModel = None,
    as_json: Json = False,
) -> None:
    """Show what `apx apply` would change."""
    from apx.cli.views.plans import echo_plans
    from apx.reconcile.render.markdown import as_markdown

    if model and not replay:
        raise UsageError("--model names the model for a replay: add --replay N.")
    has_failed = False
    if replay:
        from apx.cli.views.replayed_plans import show_replayed_plans

        report = _against_revision(target, base) if base else None
        reports, has_failed = show_replayed_plans(target, report, replay, model, markdown=markdown, as_json=as_json)
    else:
        reports = [_against_revision(target, base)] if base else _against_ledger(target)
        if markdown and not as_json:
            echo(as_markdown(reports))
        else:
            echo_plans(reports, as_json)
    if has_failed or any(report.problems for report in reports):
        raise typer.Exit(1)
    if exit_code and any(report.items for report in reports):
        raise typer.Exit(CHANGES_PENDING)


def _against_ledger(target: str | None) -> "list[Report]":
    from apx.reconcile import projects
    from apx.reconcile.diff import diff_project
    from apx.reconcile.remote import checkouts
    from apx.reconcile.render.report import build_report

    workspace = Workspace.open()
    reports = []
    for project in projects.resolve(workspace, target):
        with checkouts.at_tip(workspace, project) as tip:
            reports.append(build_report(workspace, diff_project(workspace, tip), time.time()))
    return reports


def _against_revision(target: str | None, base: str) -> "Report":
    from apx.reconcile import diff_revision, projects

    # The change under review may be the one that deletes the project.
    start = Path(os.path.expanduser(target or ".")).resolve()
    folder = projects.project_folder(start) or start
    return diff_revision.compare(folder, base, _token_history(folder))


def _token_history(folder: Path) -> Callable[[str], Sequence[int]]:
    """Return a look-up of a routine's recent token counts. It never creates a ledger, since CI has none."""
    workspace = Workspace(Home.locate())
    project = None
    if workspace.home.ledger_file.exists():
        project = workspace.project_around(folder)

    def recent_tokens(routine_id: str) -> Sequence[int]:
        if not project:
            return ()
        return runs.recent_tokens(workspace.ledger, project.key, routine_id, runs.MAX_RECENT_RUNS)

    return recent_tokens
