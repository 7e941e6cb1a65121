"""The Changes page: each project's plan and holds, the Apply button, and the history of what was applied."""

from dataclasses import dataclass

from apx.errors import ApxError
from apx.ledger import findings, history, projects
from apx.ledger.projects import Project
from apx.panel.visits import Done, Visit, action, page
from apx.reconcile import applying
from apx.reconcile.recording import Via
from apx.reconcile.report import SIGNS, Report, report, summary
from apx.reconcile.survey import survey, survey_latest


@dataclass(frozen=True)
class Plan:
    project: Project
    report: Report
    token: str = ""
    trouble: str = ""


def changes_page(request: Visit) -> str:
    ledger = request.workspace.ledger
    plans = [_plan_of(request, project) for project in projects.every(ledger)]
    return request.show(
        "changes.html",
        plans=[plan for plan in plans if _has_content(plan)],
        history=request.slice(lambda count: history.latest(ledger, count)),
        summary=summary,
        SIGNS=SIGNS,
    )


def apply(request: Visit) -> Done:
    workspace = request.workspace
    project = workspace.project(request.path["project"])
    force = bool(request.typed("force"))
    applied = applying.apply(workspace, project, Via.PANEL, force=force, reviewed=request.typed("reviewed"))
    return Done(f"Applied {project.name}: {summary([report(workspace, applied, request.now)], done=True)}")


def _has_content(plan: Plan) -> bool:
    return any((plan.report.items, plan.report.holds, plan.report.problems, plan.trouble))


def _plan_of(request: Visit, project: Project) -> Plan:
    """Compute a project's plan. A followed project is fetched only if held: that commit is not in its folder."""
    workspace = request.workspace
    try:
        if findings.holds(workspace.ledger, project.key):
            project_diff = survey_latest(workspace, project)
        else:
            project_diff = survey(workspace, project)
    except ApxError as error:
        return Plan(project, Report(project.name, "", [], [], []), trouble=str(error))
    return Plan(project, report(workspace, project_diff, request.now), project_diff.token)


ROUTES = [page("/changes", changes_page), action("/changes/{project}/apply", apply)]
