"""Following a git remote, in checkouts of apx's own.

Each commit gets a checkout, so that a run sees one commit's files from start to end. The old one goes when its last
run has ended.
"""

import contextlib
import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from apx.errors import ApxError
from apx.ledger import projects, runs
from apx.ledger.projects import Project
from apx.reconcile.remote import handover
from apx.system.files import file_lock
from apx.system.git import GitError, git, without_password
from apx.workspace import Workspace

_FETCH_TIMEOUT = 300
# The owner's own hooks are for their checkouts, and a relative `core.hooksPath` would point into the commit.
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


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
    """Fetch a project and yield it at the tip of its branch, to be applied or not. A local one is yielded as is."""
    if not project.remote:
        yield project
        return
    checkouts = workspace.home.folder("clones", hashlib.sha256(project.identity.encode()).hexdigest()[:16])
    with file_lock(checkouts / ".lock"):
        applied = _applied_revision(workspace, project)
        try:
            branch, tip, is_new = _fetch(checkouts, checkouts / (applied or "none"), project.remote, project.branch)
        except GitError as error:
            advice = "Check the address, the branch, and that git can fetch it without asking for a password."
            raise GitError(f"{without_password(project.remote)} cannot be fetched. {error}\n{advice}") from None
        try:
            fetched = replace(project, branch=branch, revision=tip, folder=checkouts / tip / project.remote_path)
            if not project.key and not (fetched.folder / ".apc").is_dir():
                place = f"{without_password(project.remote)} ({branch}, in {project.remote_path}/)"
                raise ApxError(f"{place} has no .apc folder. Say where the project is with --branch and --path.")
            if tip != applied:
                restore(fetched)
            yield fetched
        finally:
            applied = _applied_revision(workspace, project)
            if is_new and applied != tip:
                shutil.rmtree(checkouts / tip)
            if applied:
                _prune_checkouts(checkouts, applied, {run.revision for run in runs.running(workspace.ledger)})


def restore(project: Project) -> None:
    """Undo edits to the commit's own files, and additions to `.apc`: only commits say what runs."""
    inside = PurePosixPath(project.remote_path)
    root = project.folder
    if inside.parts:
        root = project.folder.parents[len(inside.parts) - 1]
    if not project.revision or not root.is_dir():
        return
    with file_lock(root / ".git" / "apx-restoring"):
        _check_out(root, project.revision)
        git(root, "clean", "-ffdxq", "--", f":(literal){inside / '.apc'}")
        project.folder.mkdir(parents=True, exist_ok=True)


def _applied_revision(workspace: Workspace, project: Project) -> str | None:
    for registered in projects.list_all(workspace.ledger):
        if registered.identity == project.identity:
            return registered.revision
    return None


def _fetch(checkouts: Path, current: Path, url: str, branch: str | None) -> tuple[str, str, bool]:
    """Fetch, and return the branch, its tip, and whether a new checkout had to be made."""
    with tempfile.TemporaryDirectory(dir=checkouts, prefix=".") as scratch:
        new = Path(scratch) / "checkout"
        if current.is_dir():
            repository = current
        else:
            repository = new
            git(checkouts, "init", "--quiet", str(new))
        branch = branch or _default_branch(repository, url)
        refspec = f"+refs/heads/{branch}:refs/apx/tip"
        _remove_stale_locks(repository, "refs/apx/tip")
        git(repository, *_NO_HOOKS, "fetch", "--quiet", "--no-tags", "--", url, refspec, timeout=_FETCH_TIMEOUT)
        tip = git(repository, "rev-parse", "refs/apx/tip")
        is_new = not (checkouts / tip).is_dir()
        if repository not in (new, checkouts / tip):
            handover.begin(current, new)
        if is_new:
            _check_out(new, tip)
            new.rename(checkouts / tip)
    return branch, tip, is_new


def _prune_checkouts(checkouts: Path, applied: str, in_use: set[str | None]) -> None:
    """Delete the checkouts that are neither applied nor in use by a run."""
    for old in checkouts.iterdir():
        if old.name not in (applied, ".lock", *in_use) and (checkouts / applied).is_dir():
            handover.finish(old, checkouts / applied)
            shutil.rmtree(old)


def _default_branch(repository: Path, url: str) -> str:
    listing = git(repository, "ls-remote", "--symref", "--", url, "HEAD", timeout=_FETCH_TIMEOUT)
    match = re.match(r"ref: refs/heads/(\S+)", listing)
    if match is None:
        raise GitError(f"{without_password(url)} has no default branch. Push a commit, or name one with --branch.")
    return match[1]


def _check_out(root: Path, revision: str) -> None:
    _remove_stale_locks(root, "index", "HEAD")
    git(root, "update-index", "-q", "--refresh")
    git(root, *_NO_HOOKS, "checkout", "--quiet", "--force", "--detach", revision)


def _remove_stale_locks(root: Path, *files: str) -> None:
    """Remove git's lock files. apx works on these one at a time, so any lock was left by a git that was killed."""
    for file in files:
        (root / ".git" / f"{file}.lock").unlink(missing_ok=True)
