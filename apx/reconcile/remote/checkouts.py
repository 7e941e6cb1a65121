"""Fetching a followed project into apx's own clone of it."""

import contextlib
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from apx.errors import ApxError
from apx.ledger import clones, projects
from apx.ledger.projects import Project
from apx.reconcile.remote.tip import check_out_tip
from apx.reconcile.remote.working_folder import remove_stale_locks
from apx.system.clone_paths import ClonePaths
from apx.system.files import file_lock
from apx.system.git import GitError, git, without_password
from apx.workspace import Workspace

_FETCH_TIMEOUT = 300
_TIP = "refs/apx/tip"
_APPLIED = "refs/apx/applied"


def is_url(text: str) -> bool:
    if re.match(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:", text):
        return True
    # A bare repository on this machine counts as a remote too.
    return (Path(text) / "objects" / "pack").is_dir()


def project_from_url(url: str, path: str) -> Project:
    """Build an unregistered project for this remote, without fetching it."""
    inside = PurePosixPath(path.strip("/"))
    if ".." in inside.parts:
        raise ApxError(f"`{path}` is outside the repository: give a folder inside it.")
    if Path(url).is_dir():
        url = str(Path(url).resolve())
    bare_url = without_password(url).rstrip("/").removesuffix(".git").rstrip("/")
    name = inside.name or re.split("[/:]", bare_url)[-1]
    return Project(0, name, Path(), f"{bare_url}#{inside}", remote=url, remote_path=str(inside))


@contextlib.contextmanager
def at_tip(workspace: Workspace, project: Project) -> Iterator[Project]:
    """Fetch a project and yield it at the tip of its branch, to be applied or not. A local one is yielded as is.

    The folder of what is yielded is a checkout for reading. The working folder is left alone.
    """
    if not project.remote:
        yield project
        return
    clone = ClonePaths.of(workspace.home.state, project.identity)
    clone.work.mkdir(parents=True, exist_ok=True)
    with file_lock(clone.fetch_lock):
        try:
            branch, previous, tip = _fetch(clone.work, project.remote, project.branch)
        except GitError as error:
            advice = "Check the address, the branch, and that git can fetch it without asking for a password."
            raise GitError(f"{without_password(project.remote)} cannot be fetched. {error}\n{advice}") from None
        check_out_tip(clone, tip, project.remote_path)
        fetched = replace(project, branch=branch, revision=tip, folder=clone.tip / project.remote_path)
        if not project.key and not (fetched.folder / ".apc").is_dir():
            place = f"{without_password(project.remote)} ({branch}, in {project.remote_path}/)"
            raise ApxError(f"{place} has no .apc folder. Say where the project is with --branch and --path.")
        try:
            yield fetched
        finally:
            registered = projects.by_identity(workspace.ledger, project.identity)
            if registered and registered.branch == branch:
                clones.record_fetch(workspace.ledger, registered, tip, time.time())
            if registered and previous and previous != tip:
                # A clone that could not be tidied works as well as before.
                with contextlib.suppress(GitError):
                    _collect_garbage(workspace, registered, clone.work, previous)


@contextlib.contextmanager
def at_last_fetch(workspace: Workspace, project: Project) -> Iterator[Project]:
    """Yield a project at the commit that waits to be applied, without fetching. If none waits, yield it as is."""
    waiting = clones.remote_status(workspace.ledger, project).waiting
    if not waiting:
        yield project
        return
    clone = ClonePaths.of(workspace.home.state, project.identity)
    with file_lock(clone.fetch_lock):
        check_out_tip(clone, waiting, project.remote_path)
        yield replace(project, revision=waiting, folder=clone.tip / project.remote_path)


def _fetch(repository: Path, url: str, branch: str | None) -> tuple[str, str, str]:
    """Fetch, and return the branch, its tip at the last fetch if there was one, and its tip now."""
    if not all((repository / ".git" / name).exists() for name in ("HEAD", "objects", "refs")):
        git(repository, "init", "--quiet")
    branch = branch or _default_branch(repository, url)
    remove_stale_locks(repository, _TIP, _APPLIED)
    previous = git(repository, "for-each-ref", "--format=%(objectname)", _TIP)
    fetch = "fetch", "--quiet", "--no-tags", "--no-auto-gc", "--", url, f"+refs/heads/{branch}:{_TIP}"
    git(repository, *fetch, timeout=_FETCH_TIMEOUT)
    return branch, previous, git(repository, "rev-parse", _TIP)


def _default_branch(repository: Path, url: str) -> str:
    listing = git(repository, "ls-remote", "--symref", "--", url, "HEAD", timeout=_FETCH_TIMEOUT)
    match = re.match(r"ref: refs/heads/(\S+)", listing)
    if match is None:
        raise GitError(f"{without_password(url)} has no default branch. Push a commit, or name one with --branch.")
    return match[1]


def _collect_garbage(workspace: Workspace, project: Project, repository: Path, previous_tip: str) -> None:
    """Pack the clone when git sees fit, and drop what force-pushes left behind. Runs may read the branch's history."""
    git(repository, "update-ref", _APPLIED, project.revision or _TIP)
    was_rewritten = git(repository, "rev-list", "--max-count=1", previous_tip, f"^{_TIP}")
    # Pruning at once is not safe beside a run that writes to the repository.
    if was_rewritten and not clones.runs_in_folder(workspace.ledger, project):
        git(repository, "reflog", "expire", "--expire=now", "--all")
        git(repository, "gc", "--quiet", "--prune=now")
    else:
        git(repository, "-c", "gc.autoDetach=false", "gc", "--quiet", "--auto")
