"""Asking git, without ever prompting or taking a lock that the owner's own git would trip over."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from apx.errors import ApxError

OPERATION_FILES = {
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
    """The status of a folder's repository."""

    identity: str
    """The identity is the same for this folder in every worktree of the repository."""
    branch: str | None
    """The branch is None when HEAD is detached."""
    revision: str | None
    """The revision is None before the first commit."""
    operation_in_progress: str | None
    """This names what git is in the middle of, such as `a merge`."""
    index: str = field(compare=False)

    @property
    def position(self) -> str:
        """The branch, or the commit when there is none."""
        return self.branch or (self.revision or "")[:7]


def git(folder: Path, *arguments: str, timeout: float | None = None, env: Mapping[str, str] | None = None) -> str:
    """Run git in a folder, and return what it prints, less the last newline."""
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
        reason = _failure_reason(arguments[0], errors.decode(errors="replace"))
        raise GitError(f"git: {reason}")
    return os.fsdecode(output).removesuffix("\n")


def _failure_reason(command: str, stderr: str) -> str:
    lines = without_password(stderr).splitlines()
    if not lines:
        return f"{command} failed"
    for line in lines:
        if line.startswith(("fatal:", "error:")):
            return line.removeprefix("fatal: ")
    return lines[0]


def without_password(text: str) -> str:
    """Strip the user and password, either of which may be a token, from the web URLs in a text."""
    return re.sub(r"(https?://)[^/\s]+@", r"\1", text)


def is_in_repository(folder: Path) -> bool:
    return any(os.path.exists(f"{place}/.git") for place in (folder, *folder.parents))


def inspect_checkout(folder: Path) -> Checkout | None:
    """Return the status of a folder's repository, or None outside one."""
    if not folder.is_dir() or not is_in_repository(folder):
        return None
    git_dir, common_dir, top = git(
        folder, "rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-toplevel"
    ).split("\n")
    # Git writes the files, drops its lock, and only then moves HEAD: so the lock is checked first.
    operation = _current_operation(folder, git_dir)
    identity = f"{(folder / common_dir).resolve()}:{os.path.relpath(folder.resolve(), top)}"
    try:
        revision, head = git(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split("\n")
    except GitError:
        return Checkout(identity, git(folder, "branch", "--show-current"), None, operation, f"{git_dir}/index")
    branch = None if head == "HEAD" else head.removeprefix("refs/heads/")
    return Checkout(identity, branch, revision, operation, f"{git_dir}/index")


def _current_operation(folder: Path, git_dir: str) -> str | None:
    for name, operation in OPERATION_FILES.items():
        if os.path.exists(f"{git_dir}/{name}"):
            return operation
    if git(folder, "ls-files", "--unmerged"):
        return "resolving a conflict"
    return None


def revision_of(folder: Path) -> tuple[str | None, bool]:
    """Return the commit, and whether the folder differs from it. This is only for the record, so errors give None."""
    if not is_in_repository(folder):
        return None, False
    try:
        lines = git(folder, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--", ".").splitlines()
    except GitError:
        return None, False
    revision = lines[0].removeprefix("# branch.oid ")
    is_dirty = not lines[-1].startswith("#")
    if revision == "(initial)":
        return None, is_dirty
    return revision, is_dirty
