"""Which project a folder, a URL or a name means."""

import os
from dataclasses import replace
from pathlib import Path

from apx.errors import ApxError
from apx.ledger import conditions, projects, routines
from apx.ledger.conditions import ConditionKind
from apx.ledger.projects import Project
from apx.reconcile.diff import ProjectDiff, applied_state, reconcile_lock
from apx.reconcile.loader import routine_files
from apx.reconcile.plan import ProjectState
from apx.reconcile.record import ChangeOrigin, Via, record_holds, record_problems, record_state
from apx.reconcile.remote import checkouts
from apx.system import git
from apx.workspace import Workspace


def project_folder(start: Path) -> Path | None:
    """Find the nearest folder at or above `start` that has an `.apc`."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (folder / ".apc").is_dir():
            return folder
    return None


def require_project_folder(target: str | None) -> Path:
    start = Path(os.path.expanduser(target or "."))
    if not start.exists():
        raise ApxError(f"There is no folder {start}.")
    folder = project_folder(start)
    if folder is None:
        raise ApxError(f"{start.resolve()} is not in a project: there is no .apc folder. Name one, or run `apx init`.")
    return folder


def resolve(workspace: Workspace, target: str | None, path: str = "") -> list[Project]:
    """Find the projects that a folder, a URL or a name means. One that is not registered yet has key 0."""
    registered = projects.list_all(workspace.ledger)
    if target and checkouts.is_url(target):
        return [_resolve_url(workspace, registered, target, path)]
    start = Path(os.path.expanduser(target or ".")).resolve()
    exact = [project for project in registered if project.folder == start]
    if exact:
        return exact
    named = [project for project in registered if project.name == target]
    if named and not (start / ".apc").is_dir():
        return named
    if not target and not project_folder(start):
        for project in registered:
            if start.is_relative_to(project.folder):
                return [project]
        return registered
    return [_resolve_folder(registered, require_project_folder(target))]


def _resolve_url(workspace: Workspace, registered: list[Project], url: str, path: str) -> Project:
    new = checkouts.project_from_url(url, path)
    for project in registered:
        if _address(project) == new.identity:
            return replace(project, remote=new.remote)
    # The identity names the working folder. It is the address that a project first had, and its remote may have moved.
    for project in projects.list_removed(workspace.ledger):
        if _address(project) == new.identity:
            new = replace(new, identity=project.identity)
            break
    while any(project.identity == new.identity for project in registered):
        new = replace(new, identity=f"{new.identity}+")
    return new


def _address(project: Project) -> str | None:
    if not project.remote:
        return None
    return checkouts.project_from_url(project.remote, project.remote_path).identity


def _resolve_folder(registered: list[Project], folder: Path) -> Project:
    checkout = git.inspect_checkout(folder)
    identity = checkout.identity if checkout else str(folder)
    for project in registered:
        if project.folder.resolve() == folder or project.identity == identity:
            return replace(project, folder=folder)
    return Project(0, folder.name, folder, identity)


def assign_name(workspace: Workspace, project: Project, given: str | None) -> Project:
    """Settle a new or renamed project's name. One whose folder or remote has moved takes up its old place."""
    name = given or project.name
    if project.is_home and project.key and name != project.name:
        raise ApxError("Home cannot be renamed.")
    if not name.strip() or "/" in name or not name.isprintable() or name in (".", ".."):
        raise ApxError(f"`{name}` cannot name a project. Give another with --name.")
    other = projects.by_name(workspace.ledger, name)
    is_new = not project.key
    is_new_and_local = is_new and not project.remote
    if is_new_and_local and not given and not other:
        _require_not_moved(workspace, project)
    if not other or other.key == project.key:
        return replace(project, name=name)
    both_are_remote = other.remote and project.remote
    if is_new and given and both_are_remote and other.remote_path == project.remote_path:
        return replace(other, remote=project.remote)
    if is_new_and_local and not other.is_home and _is_folder_gone(other):
        return replace(other, folder=project.folder, identity=project.identity)
    place = git.without_password(other.remote) if other.remote else other.folder
    raise ApxError(f"The name `{name}` belongs to {place}. Give another with --name, or run `apx projects rm {name}`.")


def _is_folder_gone(project: Project) -> bool:
    return not project.remote and not project.folder.is_dir()


def _require_not_moved(workspace: Workspace, new: Project) -> None:
    """Refuse what may be a moved project. The old one keeps running, so everything would run twice."""
    for old in projects.list_all(workspace.ledger):
        if not _is_folder_gone(old):
            continue
        shared_ids = routines.declared(workspace.ledger, old.key).keys() & routine_files(new.folder).keys()
        if shared_ids:
            raise ApxError(
                f"{old.name} has some of the same routines, and its folder, {old.folder}, is gone.\n"
                f"If it has moved here, add `--name {old.name}`. If this is another project, add `--name {new.name}`."
            )


def on_branch(project: Project, branch: str) -> Project:
    """Return the project moved to this branch. A local one must have it checked out."""
    if project.remote:
        return replace(project, branch=branch)
    checkout = git.inspect_checkout(project.folder)
    if checkout is None:
        raise ApxError(f"{project.folder} is not in a git repository, so it has no branch.")
    if branch not in (checkout.position, checkout.revision, "HEAD"):
        raise ApxError(f"The checkout is on {checkout.position}, not {branch}. Switch to {branch} first.")
    return replace(project, branch=checkout.position)


def unregister(workspace: Workspace, project: Project, now: float) -> None:
    """Remove a project from the ledger. Its files and its history stay."""
    if project.is_home:
        raise ApxError("Home is built in, and cannot be removed.")
    ledger, origin = workspace.ledger, ChangeOrigin(Via.COMMAND, project.revision, False, None)
    with reconcile_lock(workspace), ledger.transaction():
        record_state(
            workspace, ProjectDiff.between(project, applied_state(workspace, project), ProjectState()), origin, now
        )
        record_problems(ledger, project, [], now)
        record_holds(ledger, project, [], now)
        conditions.clear(ledger, ConditionKind.FETCH, project.key)
        conditions.clear(ledger, ConditionKind.UPDATE, project.key)
        projects.remove(ledger, project.key)
