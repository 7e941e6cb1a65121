"""Following a git remote, in checkouts of apx's own.

Each commit gets a checkout, so that a run sees one commit's files from start to end. It starts as hard links to the
one before, which carries over what routines have written there; the old one goes when its last run has ended.
"""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from apx.errors import ApxError
from apx.ledger import projects, runs
from apx.ledger.projects import Project
from apx.system.git import GitError, git, without_password
from apx.system.locks import turn
from apx.workspace import Workspace

_PATIENCE = 300
# The owner's own hooks are for their checkouts, and a relative `core.hooksPath` would point into the commit.
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


def is_url(text: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:", text)) or (Path(text) / "objects" / "pack").is_dir()


def draft(url: str, path: str) -> Project:
    """An unregistered project for this remote, not yet fetched."""
    inside = PurePosixPath(path.strip("/"))
    if ".." in inside.parts:
        raise ApxError(f"`{path}` is outside the repository: give a folder inside it.")
    url = str(Path(url).resolve()) if Path(url).is_dir() else url
    bare_url = without_password(url).rstrip("/").removesuffix(".git").rstrip("/")
    name = inside.name or re.split("[/:]", bare_url)[-1]
    return Project(0, name, Path(), f"{bare_url}#{inside}", remote=url, remote_path=str(inside))


def following(workspace: Workspace, project: Project) -> AbstractContextManager[None]:
    """Held from a fetch until its commit is applied or given up."""
    return turn(_checkouts(workspace, project) / ".lock") if project.remote else contextlib.nullcontext()


def fetch(workspace: Workspace, project: Project) -> Project:
    """The project as it would be at the tip of its branch. What is applied is not touched."""
    assert project.remote
    checkouts = _checkouts(workspace, project)
    current = checkouts / (project.revision or "none")
    with tempfile.TemporaryDirectory(dir=checkouts, prefix=".") as scratch:
        new = Path(scratch) / "checkout"
        repository = current if current.is_dir() else new
        if repository == new:
            git(checkouts, "init", "--quiet", str(new))
        branch = project.branch or _default_branch(repository, project.remote)
        refspec = f"+refs/heads/{branch}:refs/apx/tip"
        git(repository, *_NO_HOOKS, "fetch", "--quiet", "--no-tags", "--", project.remote, refspec, timeout=_PATIENCE)
        tip = git(repository, "rev-parse", "refs/apx/tip")
        if not (checkouts / tip).is_dir():
            if repository != new:
                shutil.copytree(current, new, symlinks=True, copy_function=_link)
            _check_out(new, tip)
            new.rename(checkouts / tip)
    fetched = replace(project, branch=branch, revision=tip, folder=checkouts / tip / project.remote_path)
    if not project.key and not (fetched.folder / ".apc").is_dir():
        place = f"{without_password(project.remote)} ({branch}, in {project.remote_path}/)"
        raise ApxError(f"{place} has no .apc folder. Say where the project is with --branch and --path.")
    if tip != project.revision:
        restore(fetched)
        _carry_over(current, checkouts / tip)
    return fetched


def restore(project: Project) -> None:
    """Undo edits to the commit's own files, and additions to `.apc`: only commits say what runs."""
    root = (
        project.folder.parents[len(parts) - 1]
        if (parts := PurePosixPath(project.remote_path).parts)
        else project.folder
    )
    if project.revision and root.is_dir():
        _check_out(root, project.revision)
        git(root, "clean", "-ffdxq", "--", f":(literal){PurePosixPath(project.remote_path, '.apc')}")
        project.folder.mkdir(parents=True, exist_ok=True)


def retire_checkouts(workspace: Workspace, project: Project, waiting: str | None) -> None:
    """Delete those that no run uses, other than the applied one and the one `waiting` to be applied."""
    applied = projects.by_key(workspace.ledger, project.key).revision
    checkouts = _checkouts(workspace, project)
    kept = {applied, waiting, ".lock", *(run.revision for run in runs.running(workspace.ledger))}
    for old in checkouts.iterdir():
        if applied and old.name not in kept:
            if not old.name.startswith("."):
                _carry_over(old, checkouts / applied)
            shutil.rmtree(old)


def _checkouts(workspace: Workspace, project: Project) -> Path:
    return workspace.home.folder("clones", hashlib.sha256(project.identity.encode()).hexdigest()[:16])


def _default_branch(repository: Path, url: str) -> str:
    listing = git(repository, "ls-remote", "--symref", "--", url, "HEAD", timeout=_PATIENCE)
    if not (match := re.match(r"ref: refs/heads/(\S+)", listing)):
        raise GitError(f"{without_password(url)} has no default branch. Push a commit, or name one with --branch.")
    return match[1]


def _check_out(root: Path, revision: str) -> None:
    git(root, "update-index", "-q", "--refresh")
    git(root, *_NO_HOOKS, "checkout", "--quiet", "--force", "--detach", revision)


def _carry_over(old: Path, new: Path) -> None:
    """Files that runs wrote in one checkout, where the other lacks them or has older ones."""
    if not old.is_dir():
        return
    written = set(git(old, "ls-files", "-z", "--others").split("\0")) - set(git(new, "ls-files", "-z").split("\0"))
    for path in written:
        source, target = old / path, new / path
        if ".apc" in Path(path).parts or not source.is_file() or not target.parent.resolve().is_relative_to(new):
            continue
        if not target.exists() or target.lstat().st_mtime_ns < source.lstat().st_mtime_ns:
            with contextlib.suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.unlink(missing_ok=True)
                _link(str(source), str(target))


def _link(source: str, target: str) -> None:
    # A run may delete a file while the tree is being linked.
    with contextlib.suppress(FileNotFoundError):
        os.link(source, target, follow_symlinks=False)
