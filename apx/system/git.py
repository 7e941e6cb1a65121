"""Asking git, without ever prompting or taking a lock that the owner's own git would trip over."""

import os
from dataclasses import dataclass
from pathlib import Path

from apx.errors import ApxError

_UNDER_WAY = {
    "index.lock": "an operation",
    "HEAD.lock": "an operation",
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "BISECT_LOG": "a bisect",
}
# Inside a hook, git exports these, and they would point every command at that one repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class GitError(ApxError):
    pass


@dataclass(frozen=True)
class Checkout:
    """Where a folder's repository stands."""

    identity: str
    """The same for this folder in every worktree of the repository."""
    branch: str | None
    """None when HEAD is detached."""
    revision: str | None
    """None before the first commit."""
    under_way: str | None
    """What git is in the middle of."""


def git(folder: Path, *arguments: str, timeout: float | None = None) -> str:
    return git_bytes(folder, *arguments, timeout=timeout).decode(errors="replace").rstrip("\n")


def git_bytes(folder: Path, *arguments: str, timeout: float | None = None) -> bytes:
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    from git import Git, GitCommandNotFound

    try:
        status, output, errors = Git().execute(
            ["git", "--no-optional-locks", "-C", str(folder), *arguments],
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
            kill_after_timeout=timeout,
            env={"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", **dict.fromkeys(_REPOSITORY_VARIABLES)},
            # Without a controlling terminal, ssh cannot ask for a passphrase either.
            start_new_session=True,
        )
    except GitCommandNotFound:
        raise GitError("git is not installed, or is not on PATH.") from None
    if status:
        reason = next((line for line in errors.splitlines() if line.startswith(("fatal:", "error:"))), errors)
        raise GitError(f"git: {reason.removeprefix('fatal: ') or f'{arguments[0]} failed'}")
    return bytes(output)


def is_in_repository(folder: Path) -> bool:
    return any(os.path.exists(f"{place}/.git") for place in (folder, *folder.parents))


def look(folder: Path) -> Checkout | None:
    """None outside a repository."""
    if not folder.is_dir() or not is_in_repository(folder):
        return None
    own, common, top = git(folder, "rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-toplevel").split("\n")
    # Git writes the files, drops its lock, and only then moves HEAD: so the lock is looked at first.
    under_way = next((what for name, what in _UNDER_WAY.items() if os.path.exists(f"{own}/{name}")), None)
    identity = f"{(folder / common).resolve()}:{os.path.relpath(folder.resolve(), top)}"
    try:
        revision, head = git(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split("\n")
    except GitError:
        return Checkout(identity, git(folder, "branch", "--show-current"), None, under_way)
    return Checkout(identity, None if head == "HEAD" else head.removeprefix("refs/heads/"), revision, under_way)


def revision_of(folder: Path) -> tuple[str | None, bool]:
    """The commit, and whether the folder differs from it. A record is not worth failing for, so trouble gives None."""
    if not is_in_repository(folder):
        return None, False
    try:
        lines = git(folder, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--", ".").splitlines()
    except GitError:
        return None, False
    revision = lines[0].removeprefix("# branch.oid ")
    return None if revision == "(initial)" else revision, not lines[-1].startswith("#")
