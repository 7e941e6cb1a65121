"""Asking git, without ever prompting or taking a lock that the owner's own git would trip over."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from apx.errors import ApxError

UNDER_WAY = {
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
    index: str = field(compare=False)

    @property
    def position(self) -> str:
        """The branch, or the commit when there is none."""
        return self.branch or (self.revision or "")[:7]


def git(folder: Path, *arguments: str, timeout: float | None = None, env: Mapping[str, str] | None = None) -> str:
    """What it prints, less the last newline."""
    for name in _REPOSITORY_VARIABLES:
        os.environ.pop(name, None)
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    from git import Git, GitCommandNotFound

    try:
        running = Git(os.sep).execute(
            ["git", "--no-optional-locks", "-C", str(folder.absolute()), *arguments],
            as_process=True,
            env={"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", **(env or {})},
            # Without a controlling terminal, ssh cannot ask for a passphrase either.
            start_new_session=True,
        )
    except GitCommandNotFound:
        raise GitError("git is not installed, or is not on PATH.") from None
    assert running.proc
    try:
        output, errors = running.proc.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        os.killpg(running.proc.pid, signal.SIGKILL)
        raise GitError(f"git: {arguments[0]} got no answer in {timeout:.0f} seconds.") from None
    if running.proc.returncode:
        lines = without_password(errors.decode(errors="replace")).splitlines() or [f"{arguments[0]} failed"]
        reason = next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[0])
        raise GitError(f"git: {reason.removeprefix('fatal: ')}")
    return os.fsdecode(output).removesuffix("\n")


def without_password(text: str) -> str:
    """Web URLs in it lose their user and password, either of which may be a token."""
    return re.sub(r"(https?://)[^/\s]+@", r"\1", text)


def is_in_repository(folder: Path) -> bool:
    return any(os.path.exists(f"{place}/.git") for place in (folder, *folder.parents))


def look(folder: Path) -> Checkout | None:
    """None outside a repository."""
    if not folder.is_dir() or not is_in_repository(folder):
        return None
    own, common, top = git(folder, "rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-toplevel").split("\n")
    # Git writes the files, drops its lock, and only then moves HEAD: so the lock is looked at first.
    under_way = next((what for name, what in UNDER_WAY.items() if os.path.exists(f"{own}/{name}")), None)
    if not under_way and git(folder, "ls-files", "--unmerged"):
        under_way = "resolving a conflict"
    identity = f"{(folder / common).resolve()}:{os.path.relpath(folder.resolve(), top)}"
    try:
        revision, head = git(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split("\n")
    except GitError:
        return Checkout(identity, git(folder, "branch", "--show-current"), None, under_way, f"{own}/index")
    branch = None if head == "HEAD" else head.removeprefix("refs/heads/")
    return Checkout(identity, branch, revision, under_way, f"{own}/index")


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
