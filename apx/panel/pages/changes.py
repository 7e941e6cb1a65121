"""The plan, what holds it, Apply, and what has been applied."""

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


def pending(visit: Visit) -> str:
    ledger = visit.workspace.ledger
    plans = [_plan_of(visit, project) for project in projects.every(ledger)]
    return visit.show(
        "changes.html",
        plans=[
            plan for plan in plans if plan.report.items or plan.report.holds or plan.report.problems or plan.trouble
        ],
        history=visit.slice(lambda count: history.latest(ledger, count)),
        summary=summary,
        SIGNS=SIGNS,
    )


def apply(visit: Visit) -> Done:
    workspace = visit.workspace
    project, force = workspace.project(visit.path["project"]), bool(visit.typed("force"))
    applied = applying.apply(workspace, project, Via.PANEL, force=force, reviewed=visit.typed("reviewed"))
    return Done(f"Applied {project.name}: {summary([report(workspace, applied, visit.now)], done=True)}")


def _plan_of(visit: Visit, project: Project) -> Plan:
    """A followed project's held commit is not the one in its folder, so only then is it fetched."""
    workspace = visit.workspace
    try:
        found = (survey_latest if findings.holds(workspace.ledger, project.key) else survey)(workspace, project)
    except ApxError as error:
        return Plan(project, Report(project.name, "", [], [], []), trouble=str(error))
    return Plan(project, report(workspace, found, visit.now), found.token)


ROUTES = [page("/changes", pending), action("/changes/{project}/apply", apply)]
