"""When a project's changes must not be applied by themselves."""

import shlex
from collections.abc import Sequence

from apx.ledger.holds import Hold, HoldKind
from apx.ledger.projects import Project
from apx.reconcile.plan import Change, Op, ProjectState, ResourceKind
from apx.system.git import Checkout

_MASS_REMOVAL_THRESHOLD = 3
_FOLDER_IS_GONE = "its .apc folder is gone"
_GIT_IS_BUSY = "git is in the middle of"


def git_hold(project: Project, before: Checkout | None, after: Checkout | None) -> Hold | None:
    """Hold changes while git is busy or on another branch. `before` and `after` bracket the reading of the files."""
    if after and after.operation_in_progress:
        return Hold(HoldKind.GIT, f"{_GIT_IS_BUSY} {after.operation_in_progress}")
    if before != after:
        return Hold(HoldKind.GIT, f"{_GIT_IS_BUSY} an operation")
    if after and project.branch and after.position != project.branch:
        return Hold(HoldKind.GIT, f"the checkout is on {after.position}, and the project's branch is {project.branch}")
    return None


def removal_hold(applied: ProjectState, changes: Sequence[Change], folder_is_gone: bool) -> Hold | None:
    """Hold a plan that removes most of a project's routines, or whose `.apc` folder is gone."""
    if folder_is_gone and changes:
        return Hold(HoldKind.REMOVAL, _FOLDER_IS_GONE)
    removed = sum(change.kind is ResourceKind.ROUTINE and change.op is Op.REMOVE for change in changes)
    if removed >= _MASS_REMOVAL_THRESHOLD and removed * 2 > len(applied.routines):
        return Hold(HoldKind.REMOVAL, f"the plan removes {removed:,} of its {len(applied.routines):,} routines")
    return None


def how_to_clear(hold: Hold, project: str) -> str:
    """Tell the owner how to clear a hold, with a command that works in any folder."""
    name = shlex.quote(project)
    if hold.reason.startswith(_GIT_IS_BUSY):
        return "Finish or abort that."
    force = f"If that is meant, run `apx apply {name} --force`."
    if hold.reason == _FOLDER_IS_GONE:
        return f"{force} If it has moved, apply it there."
    return {
        HoldKind.GIT: f"Switch back, or move the project to this checkout with `apx apply {name} --branch HEAD`.",
        HoldKind.AGENT: f"Review them with `apx diff {name}`, then run `apx apply {name}`.",
        HoldKind.REMOVAL: force,
        HoldKind.MANUAL: f"Run `apx apply {name}`.",
    }[hold.kind]
