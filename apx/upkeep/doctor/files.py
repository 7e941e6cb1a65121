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

_MOST_PROBLEMS = 5
_MEND_THE_FETCH = "Check the remote and your git credentials, then run `apx apply`."


def files(workspace: Workspace, *, offline: bool) -> Iterator[Verdict]:
    for project in projects.every(workspace.ledger):
        try:
            troubles = _troubles(workspace, project, offline)
        except (ApxError, OSError) as error:
            troubles = [
                broken(f"{project.name} cannot be read: {error} Mend that, or run `apx projects rm {project.name}`.")
            ]
        yield from troubles or [ok(f"{project.name} is applied as its files stand.")]


def _troubles(workspace: Workspace, project: Project, offline: bool) -> list[Verdict]:
    # This shell may reach a remote that `apx serve` cannot, so a failure on record counts either way.
    fetching = conditions.text_of(workspace.ledger, f"fetch:{project.key}")
    try:
        look = survey(workspace, project) if offline else survey_latest(workspace, project)
    except GitError as error:
        look, fetching = survey(workspace, project), f"{project.name}: its remote cannot be fetched. {error}"
    return [*_in_the_plan(look), *([warning(f"{fetching}\n{_MEND_THE_FETCH}")] if fetching else ())]


def _in_the_plan(look: Survey) -> Iterator[Verdict]:
    name, problems = look.project.name, look.reading.problems
    yield from (broken(f"{name}/{problem}") for problem in problems[:_MOST_PROBLEMS])
    if (rest := len(problems) - _MOST_PROBLEMS) > 0:
        yield broken(f"{name} has {counted(rest, 'more problem')}. `apx diff {name}` lists them all.")
    for hold in look.holds:
        yield warning(f"Changes to {name} are held, because {hold.reason}. {way_out(hold)}")
    if look.changes and not look.holds:
        yield warning(f"{name} has {counted(len(look.changes), 'change')} to apply. Run `apx apply {name}`.")
