"""The checks and the record that every edit on the owner's behalf shares, so that none approves anything else."""

import time
from dataclasses import replace

from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.reconcile.diff import ProjectDiff
from apx.reconcile.holds import git_hold
from apx.reconcile.loader import LoadedProject
from apx.reconcile.plan import Change, ProjectState, ResourceKind
from apx.reconcile.record import Via, change_origin, record_state
from apx.reconcile.render.changes import describe_changes
from apx.system import git
from apx.system.approved_scripts import ApprovedScripts
from apx.workspace import Workspace


def record_edit(workspace: Workspace, project: Project, before: ProjectState, after: ProjectState, via: Via) -> None:
    record_state(workspace, ProjectDiff.between(project, before, after), change_origin(project, via), time.time())


def pending_scripts(applied: ProjectState, wanted: list[ApprovedScripts]) -> list[Change]:
    """List the scripts among the `wanted` hashes that something else has approved in another version."""
    hashes: dict[str, str] = {}
    for each in wanted:
        hashes.update(each.hashes)
    return [
        Change(ResourceKind.SCRIPT, path, approved, hashes[path])
        for path, approved in sorted(applied.scripts)
        if path in hashes and hashes[path] != approved
    ]


def require_no_changes(changes: list[Change], file: str) -> None:
    if not changes:
        return
    lines: list[str] = []
    for item in describe_changes(changes, LoadedProject(ProjectState(), [])):
        if item.details:
            lines.extend(item.details)
        else:
            lines.append(f"{item.change.kind} {item.change.id} differs")
    shown = "".join(f"\n    {line}" for line in lines)
    raise ApxError(
        f"{file} has changes that are not applied:{shown}\nApply them with `apx apply`, or undo them, first."
    )


def require_editable(project: Project, *, to_stop: bool = False) -> None:
    """Refuse an edit that would not last. Stopping a routine need not wait for git, or for a folder that is gone."""
    instead = " `apx pause` stops a routine on this machine."
    if project.remote:
        raise ApxError(f"{project.name} follows a remote: change its files there.{instead}")
    if not to_stop and not project.folder.is_dir():
        raise ApxError(f"{project.name}'s folder, {project.folder}, is gone.")
    checkout = git.inspect_checkout(project.folder)
    if checkout and to_stop:
        checkout = replace(checkout, operation_in_progress=None)
    hold = git_hold(project, checkout, checkout)
    if hold:
        raise ApxError(f"{project.name} cannot be edited now, because {hold.reason}.{instead}")
