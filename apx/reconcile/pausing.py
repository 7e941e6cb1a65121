"""Pausing on this machine alone. Slots inside a pause neither run nor count as missed."""

from apx.errors import ApxError
from apx.ledger import projects, routines
from apx.ledger.projects import Project
from apx.ledger.routines import Applied
from apx.reconcile.timetable import plan_slots
from apx.workspace import Workspace


def pause(workspace: Workspace, target: str | None, until: float, now: float) -> None:
    """`target` is a project's name, a routine's address, or None for every project."""
    _set(workspace, _targets(workspace, target), until, now)


def resume(workspace: Workspace, target: str | None, now: float) -> None:
    """Resuming a project resumes its routines too."""
    targets = _targets(workspace, target)
    if isinstance(one := targets[0], Applied) and workspace.project(one.project).is_paused(now):
        raise ApxError(f"All of {one.project} is paused. Resume it with `apx resume {one.project}`.")
    inside = [routines.every(workspace.ledger, each.key) for each in targets if isinstance(each, Project)]
    targets += [routine for some in inside for routine in some]
    _set(workspace, [each for each in targets if (each.paused_until or 0) > now], None, now)


def _targets(workspace: Workspace, target: str | None) -> list[Project | Applied]:
    if target is None:
        return list(projects.every(workspace.ledger))
    return [projects.named(workspace.ledger, target) or workspace.routine(target)]


def _set(workspace: Workspace, targets: list[Project | Applied], until: float | None, now: float) -> None:
    ledger = workspace.ledger
    with ledger.transaction():
        for target in targets:
            if isinstance(target, Project):
                projects.pause(ledger, target.key, until)
                routines.unplan(ledger, project_key=target.key)
            else:
                routines.pause(ledger, target.key, until)
        plan_slots(workspace, now)
    workspace.nudge()
