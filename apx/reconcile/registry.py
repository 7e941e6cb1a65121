"""Which project a folder, a URL or a name means."""

import os
from dataclasses import replace
from pathlib import Path

from apx.errors import ApxError
from apx.ledger import conditions, projects, routines
from apx.ledger.projects import Project
from apx.reconcile import remotes
from apx.reconcile.plan import State
from apx.reconcile.reading import routine_files
from apx.reconcile.recording import Source, Via, record_holds, record_problems, record_state
from apx.reconcile.survey import Survey, applied_state, reconciling
from apx.system import git
from apx.workspace import Workspace


def project_folder(start: Path) -> Path | None:
    """The nearest folder at or above `start` that has an `.apc`."""
    start = start.resolve()
    return next((place for place in (start, *start.parents) if (place / ".apc").is_dir()), None)


def require_project_folder(target: str | None) -> Path:
    start = Path(os.path.expanduser(target or "."))
    if not start.exists():
        raise ApxError(f"There is no folder {start}.")
    if not (folder := project_folder(start)):
        raise ApxError(f"{start.resolve()} is not in a project: there is no .apc folder. Name one, or run `apx init`.")
    return folder


def resolve(workspace: Workspace, target: str | None, path: str = "") -> list[Project]:
    """A project that is not registered yet comes back with key 0."""
    registered = projects.every(workspace.ledger)
    if target and remotes.is_url(target):
        draft = remotes.draft(target, path)
        same = (p for p in registered if p.remote and remotes.draft(p.remote, p.remote_path).identity == draft.identity)
        return [replace(next(same, draft), remote=draft.remote)]
    start = Path(os.path.expanduser(target or ".")).resolve()
    exact = [project for project in registered if project.folder == start]
    named = [project for project in registered if project.name == target and not (start / ".apc").is_dir()]
    if exact or named:
        return exact or named
    if not target and not project_folder(start):
        return [project for project in registered if start.is_relative_to(project.folder)][:1] or registered
    folder = require_project_folder(target)
    identity = checkout.identity if (checkout := git.look(folder)) else str(folder)
    known = next((p for p in registered if p.folder.resolve() == folder or p.identity == identity), None)
    return [replace(known, folder=folder) if known else Project(0, folder.name, folder, identity)]


def with_name(workspace: Workspace, project: Project, given: str | None) -> Project:
    """Settle a new or renamed project's name. One whose folder or remote has moved takes up its old place."""
    name = given or project.name
    if project.is_home and project.key and name != project.name:
        raise ApxError("Home cannot be renamed.")
    if not name.strip() or "/" in name or not name.isprintable() or name in (".", ".."):
        raise ApxError(f"`{name}` cannot name a project. Give another with --name.")
    other = projects.named(workspace.ledger, name)
    if not (other or given or project.key or project.remote):
        _require_not_moved(workspace, project)
    if not other or other.key == project.key:
        return replace(project, name=name)
    if not project.key and given and other.remote and project.remote and other.remote_path == project.remote_path:
        return replace(other, remote=project.remote)
    if not (project.key or other.is_home or other.remote or project.remote or other.folder.is_dir()):
        return replace(other, folder=project.folder, identity=project.identity)
    place = git.without_password(other.remote) if other.remote else other.folder
    raise ApxError(f"The name `{name}` belongs to {place}. Give another with --name, or run `apx projects rm {name}`.")


def _require_not_moved(workspace: Workspace, new: Project) -> None:
    """A project whose folder is gone keeps running, so registering it again would run everything twice."""
    for old in projects.every(workspace.ledger):
        is_gone = not old.remote and not old.folder.is_dir()
        if is_gone and routines.declared(workspace.ledger, old.key).keys() & routine_files(new.folder).keys():
            raise ApxError(
                f"{old.name} has some of the same routines, and its folder, {old.folder}, is gone.\n"
                f"If it has moved here, add `--name {old.name}`. If this is another project, add `--name {new.name}`."
            )


def on_branch(project: Project, branch: str) -> Project:
    """The project moved to this branch. A local one must have it checked out."""
    if project.remote:
        return replace(project, branch=branch)
    if not (checkout := git.look(project.folder)):
        raise ApxError(f"{project.folder} is not in a git repository, so it has no branch.")
    if branch not in (checkout.position, checkout.revision, "HEAD"):
        raise ApxError(f"The checkout is on {checkout.position}, not {branch}. Switch to {branch} first.")
    return replace(project, branch=checkout.position)


def forget(workspace: Workspace, project: Project, now: float) -> None:
    """Its files and its history stay."""
    if project.is_home:
        raise ApxError("Home is built in, and cannot be removed.")
    ledger, source = workspace.ledger, Source(Via.COMMAND, project.revision, False, None)
    with reconciling(workspace), ledger.transaction():
        record_state(workspace, Survey.between(project, applied_state(workspace, project), State()), source, now)
        record_problems(ledger, project, [], now)
        record_holds(ledger, project, [], now)
        conditions.clear(ledger, f"fetch:{project.key}")
        projects.remove(ledger, project.key)
    workspace.nudge()
