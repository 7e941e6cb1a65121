"""Checking each project's files against what is applied."""

from collections.abc import Iterator

from apx.errors import ApxError
from apx.ledger import conditions, projects
from apx.ledger.projects import Project
from apx.reconcile.holds import way_out
from apx.reconcile.survey import Survey, survey, survey_latest
from apx.system.git import GitError
from apx.system.text import counted
from apx.upkeep.doctor.findings import Verdict, broken, ok, warning
from apx.workspace import Workspace

_MAX_PROBLEMS_SHOWN = 5
_FETCH_FIX = "Check the remote and your git credentials, then run `apx apply`."


def files(workspace: Workspace, *, offline: bool) -> Iterator[Verdict]:
    for project in projects.every(workspace.ledger):
        try:
            problems = _project_problems(workspace, project, offline)
        except (ApxError, OSError) as error:
            yield broken(f"{project.name} cannot be read: {error} Mend that, or run `apx projects rm {project.name}`.")
            continue
        if problems:
            yield from problems
        else:
            yield ok(f"{project.name} is applied as its files stand.")


def _project_problems(workspace: Workspace, project: Project, offline: bool) -> list[Verdict]:
    # This shell may reach a remote that `apx serve` cannot, so a failure on record counts either way.
    fetch_error = conditions.text_of(workspace.ledger, f"fetch:{project.key}")
    try:
        project_diff = survey(workspace, project) if offline else survey_latest(workspace, project)
    except GitError as error:
        project_diff = survey(workspace, project)
        fetch_error = f"{project.name}: its remote cannot be fetched. {error}"
    problems = list(_plan_problems(project_diff))
    if fetch_error:
        problems.append(warning(f"{fetch_error}\n{_FETCH_FIX}"))
    return problems


def _plan_problems(project_diff: Survey) -> Iterator[Verdict]:
    name, problems = project_diff.project.name, project_diff.reading.problems
    for problem in problems[:_MAX_PROBLEMS_SHOWN]:
        yield broken(f"{name}/{problem}")
    rest = len(problems) - _MAX_PROBLEMS_SHOWN
    if rest > 0:
        yield broken(f"{name} has {counted(rest, 'more problem')}. `apx diff {name}` lists them all.")
    for hold in project_diff.holds:
        yield warning(f"Changes to {name} are held, because {hold.reason}. {way_out(hold)}")
    if project_diff.changes and not project_diff.holds:
        yield warning(f"{name} has {counted(len(project_diff.changes), 'change')} to apply. Run `apx apply {name}`.")
