"""Pausing on this machine alone. Slots inside a pause neither run nor count as missed."""

from apx.errors import ApxError
from apx.ledger import next_slots, projects, routines
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.timetable.slots import plan_slots
from apx.workspace import Workspace


def pause(workspace: Workspace, target: str | None, until: float, now: float) -> None:
    """Pause `target`, which is a project's name, a routine's address, or None for every project."""
    _set_paused_until(workspace, _resolve_targets(workspace, target), until, now)


def resume(workspace: Workspace, target: str | None, now: float) -> None:
    """End the pause of `target`. Resuming a project resumes its routines too."""
    targets = _resolve_targets(workspace, target)
    first = targets[0]
    if isinstance(first, AppliedRoutine) and workspace.project(first.project).is_paused(now):
        raise ApxError(f"All of {first.project} is paused. Resume it with `apx resume {first.project}`.")
    project_keys = [each.key for each in targets if isinstance(each, Project)]
    for key in project_keys:
        targets.extend(routines.list_all(workspace.ledger, key))
    paused = [each for each in targets if (each.paused_until or 0) > now]
    _set_paused_until(workspace, paused, None, now)


def _resolve_targets(workspace: Workspace, target: str | None) -> list[Project | AppliedRoutine]:
    if target is None:
        return list(projects.list_all(workspace.ledger))
    project = projects.by_name(workspace.ledger, target)
    if project:
        return [project]
    return [workspace.routine(target)]


def _set_paused_until(
    workspace: Workspace, targets: list[Project | AppliedRoutine], until: float | None, now: float
) -> None:
    ledger = workspace.ledger
    with ledger.transaction():
        for target in targets:
            if isinstance(target, Project):
                projects.pause(ledger, target.key, until)
                next_slots.mark_for_replanning(ledger, project_key=target.key)
            else:
                routines.pause(ledger, target.key, until)
        plan_slots(workspace, now)
