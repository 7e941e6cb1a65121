"""The Changes page: each project's plan and holds, the Apply button, and the history of what was applied."""

from dataclasses import dataclass

from apx.errors import ApxError
from apx.ledger import clones, history, projects
from apx.ledger.projects import Project
from apx.panel.request import ActionResult, PageRequest, action, page
from apx.reconcile.apply import apply
from apx.reconcile.diff import diff_latest, diff_project
from apx.reconcile.record import Via
from apx.reconcile.remote import checkouts
from apx.reconcile.render.report import SIGNS, Report, build_report, summary


@dataclass(frozen=True)
class Plan:
    project: Project
    report: Report
    token: str = ""
    error: str = ""


def changes_page(request: PageRequest) -> str:
    ledger = request.workspace.ledger
    all_projects = projects.list_all(ledger)
    plans = [_plan_of(request, project) for project in all_projects]
    return request.render_page(
        "changes.html",
        plans=[plan for plan in plans if _has_content(plan)],
        followed=[(project, clones.remote_status(ledger, project)) for project in all_projects if project.remote],
        history=request.paginate(lambda count: history.latest(ledger, count)),
        summary=summary,
        SIGNS=SIGNS,
    )


def apply_changes(request: PageRequest) -> ActionResult:
    workspace = request.workspace
    project = workspace.project(request.path["project"])
    force = bool(request.field("force"))
    applied = apply(workspace, project, Via.PANEL, force=force, reviewed=request.field("reviewed"))
    return ActionResult(
        f"Applied {project.name}: {summary([build_report(workspace, applied, request.now)], done=True)}"
    )


def check_remote(request: PageRequest) -> ActionResult:
    project = request.workspace.project(request.path["project"])
    if diff_latest(request.workspace, project).changes:
        return ActionResult(f"{project.name} has changes to review.")
    return ActionResult(f"{project.name} has no changes.")


def _has_content(plan: Plan) -> bool:
    return any((plan.report.items, plan.report.holds, plan.report.problems, plan.error))


def _plan_of(request: PageRequest, project: Project) -> Plan:
    """Compute a project's plan. For a followed project, that is the plan of the commit that was last fetched."""
    workspace = request.workspace
    try:
        with checkouts.at_last_fetch(workspace, project) as fetched:
            project_diff = diff_project(workspace, fetched)
    except ApxError as error:
        return Plan(project, Report(project.name, "", [], [], []), error=str(error))
    return Plan(project, build_report(workspace, project_diff, request.now), project_diff.plan_hash)


ROUTES = [
    page("/changes", changes_page),
    action("/changes/{project}/apply", apply_changes),
    action("/changes/{project}/check", check_remote),
]
