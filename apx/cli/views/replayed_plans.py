"""`apx diff --replay`."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import replace

from apx.cli.output import echo, echo_json
from apx.cli.views.plans import echo_plans, plans_as_json
from apx.cli.views.trials import echo_answers, echo_progress
from apx.ledger.projects import Project
from apx.reconcile import projects
from apx.reconcile.diff import diff_project
from apx.reconcile.remote import checkouts
from apx.reconcile.remote.clones import followed_or_same
from apx.reconcile.render.markdown import as_markdown
from apx.reconcile.render.report import Report, build_report
from apx.trials import summary
from apx.trials.comparisons import Replay, Status
from apx.trials.plans import replay_plan
from apx.trials.session import open_workspace
from apx.workspace import Workspace


def show_replayed_plans(
    target: str | None, against_base: Report | None, limit: int, model: str | None, *, markdown: bool, as_json: bool
) -> tuple[list[Report], bool]:
    """Print the plans with their replays. Return the plans, and whether a replay failed."""
    reports: list[Report] = []
    replays: list[Replay] = []
    with open_workspace() as workspace:
        for project, plain in _plans(workspace, target, against_base):
            report, found = asyncio.run(replay_plan(workspace, project, plain, limit, model, echo_progress))
            reports.append(report)
            replays += found
        zone = workspace.config.zone
    if not replays:
        echo_progress(
            "No change here bears on a model's answers. For an edit that is applied already, as `apx serve` does "
            f"when you save, use `apx routines try ID --replay {limit}`."
        )
    if as_json:
        echo_json(plans_as_json(reports) | {"replays": list(map(summary.as_json, replays))})
    elif markdown:
        echo(as_markdown(reports))
    else:
        for replay in replays:
            echo_answers(replay, zone)
        echo_plans(reports, as_json=False)
    return reports, any(replay.having(Status.FAILED) for replay in replays)


def _plans(workspace: Workspace, target: str | None, against_base: Report | None) -> Iterator[tuple[Project, Report]]:
    """Yield each plan while its project's files are there to read."""
    if against_base:
        if against_base.after.routines:
            folder = projects.require_project_folder(target)
            project = followed_or_same(workspace, projects.resolve(workspace, str(folder))[0])
            yield replace(project, folder=folder), against_base
        else:
            yield workspace.project(), against_base
        return
    for project in projects.resolve(workspace, target):
        with checkouts.at_tip(workspace, project) as tip:
            yield tip, build_report(workspace, diff_project(workspace, tip), time.time())
