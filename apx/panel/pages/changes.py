"""The Changes page: each project's plan and holds, the Apply button, and the history of what was applied."""

from dataclasses import dataclass

from apx.errors import ApxError
from apx.ledger import history, holds, projects
from apx.ledger.projects import Project
from apx.panel.request import ActionResult, PageRequest, action, page
from apx.reconcile import apply as reconcile_apply
from apx.reconcile.diff import diff_latest, diff_project
from apx.reconcile.record import Via
from apx.reconcile.render.report import SIGNS, Report, build_report, summary


@dataclass(frozen=True)
class Plan:
    project: Project
    report: Report
    token: str = ""
    error: str = ""


def changes_page(request: PageRequest) -> str:
    ledger = request.workspace.ledger
    plans = [_plan_of(request, project) for project in projects.list_all(ledger)]
    return request.render_page(
        "changes.html",
        plans=[plan for plan in plans if _has_content(plan)],
        history=request.paginate(lambda count: history.latest(ledger, count)),
        summary=summary,
        SIGNS=SIGNS,
    )


def apply(request: PageRequest) -> ActionResult:
    workspace = request.workspace
    project = workspace.project(request.path["project"])
    force = bool(request.field("force"))
    applied = reconcile_apply.apply(workspace, project, Via.PANEL, force=force, reviewed=request.field("reviewed"))
    return ActionResult(
        f"Applied {project.name}: {summary([build_report(workspace, applied, request.now)], done=True)}"
    )


def _has_content(plan: Plan) -> bool:
    return any((plan.report.items, plan.report.holds, plan.report.problems, plan.error))


def _plan_of(request: PageRequest, project: Project) -> Plan:
    """Compute a project's plan. A followed project is fetched only if held: that commit is not in its folder."""
    workspace = request.workspace
    try:
        if holds.holds(workspace.ledger, project.key):
            project_diff = diff_latest(workspace, project)
        else:
            project_diff = diff_project(workspace, project)
    except ApxError as error:
        return Plan(project, Report(project.name, "", [], [], []), error=str(error))
    return Plan(project, build_report(workspace, project_diff, request.now), project_diff.plan_hash)


ROUTES = [page("/changes", changes_page), action("/changes/{project}/apply", apply)]
