"""Finding a foreign checkout among those that a routine uses: its project's, and Home's if its agent is from there."""

import json
from collections.abc import Callable
from typing import NamedTuple

from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.spec.actions import ACTIONS
from apx.system import scripts
from apx.system.home import HOME_PROJECT
from apx.trust.checkout import uses_project_files, why_foreign
from apx.trust.scripts import describe_changed
from apx.workspace import Workspace

Judge = Callable[[Workspace, Project], str | None]


class ForeignCheckout(NamedTuple):
    project: Project
    refusal: str


def find_foreign(
    workspace: Workspace, project: Project, routine: AppliedRoutine, judge: Judge = why_foreign
) -> ForeignCheckout | None:
    """Return the checkout that keeps a routine from running, if there is one.

    To read each checkout once for many routines, pass them all one `cache(why_foreign)` as `judge`.
    """
    if not uses_project_files(routine):
        return None
    refusal = judge(workspace, project)
    if refusal:
        return ForeignCheckout(project, refusal)
    if project.is_home or not ACTIONS[routine.action].uses_model:
        return None
    home = workspace.project(HOME_PROJECT)
    refusal = judge(workspace, home)
    if refusal and not _has_own_agent(project, routine):
        return ForeignCheckout(home, f"{refusal} That includes other projects' routines that use its agents.")
    return None


def require_trusted_checkouts(workspace: Workspace, project: Project, routine: AppliedRoutine) -> None:
    """Refuse a routine that would run or read the files of a foreign checkout."""
    foreign = find_foreign(workspace, project, routine)
    if foreign:
        raise ApxError(foreign.refusal)


def require_runnable(workspace: Workspace, project: Project, routine: AppliedRoutine) -> None:
    """Refuse a routine that the scheduler would leave waiting, for a foreign checkout or a changed script."""
    require_trusted_checkouts(workspace, project, routine)
    changed = scripts.changed_scripts(project.folder, routine.scripts)
    if changed:
        raise ApxError(describe_changed(project, changed))


def _has_own_agent(project: Project, routine: AppliedRoutine) -> bool:
    """Say whether the project defines the routine's agent. If not, Home's files decide, even by lacking it."""
    from apx.agents import profiles

    return profiles.is_defined_in(project.folder, json.loads(routine.spec).get("agent"))
