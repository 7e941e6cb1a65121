"""What a repository's own files say, for questions that are asked too often to start git for."""

import os
from pathlib import Path
from typing import NamedTuple

from apx.system.files import read_at_most

_MAX_LINE_BYTES = 64 * 1024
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

FileVersion = tuple[int, int, int] | None


class Head(NamedTuple):
    """What is checked out in one worktree."""

    git_dir: str
    target: str
    """The name of a ref, or a commit when HEAD is detached. It is empty if only git can tell."""

    @property
    def common_dir(self) -> str:
        """The folder that has the refs of all the repository's worktrees."""
        return os.path.join(self.git_dir, _read_line(f"{self.git_dir}/commondir"))

    def rebase_target(self, branch: str) -> str | None:
        """Return the commit that a branch is being rebased onto in this worktree, if it is."""
        for state in ("rebase-merge", "rebase-apply"):
            if _read_line(f"{self.git_dir}/{state}/head-name") == f"refs/heads/{branch}":
                return _read_line(f"{self.git_dir}/{state}/onto")
        return None

    def is_on(self, branch: str) -> bool:
        """Say whether this branch is checked out. For a detached HEAD, `branch` is the start of the commit's hash."""
        if self.target.startswith("refs/"):
            return self.target == f"refs/heads/{branch}"
        return self.target[:7] == branch


def read_head(folder: Path) -> Head | None:
    """Read the HEAD of the repository around a folder, or return None outside one."""
    git_dir = _find_git_dir(str(folder))
    if git_dir is None:
        return None
    target = _read_line(f"{git_dir}/HEAD").removeprefix("ref: ")
    # A repository that keeps its refs in a reftable has this placeholder.
    if target == "refs/heads/.invalid":
        target = ""
    return Head(git_dir, target)


def operation_in_progress(git_dir: str) -> str | None:
    """Name what git is in the middle of, such as `a merge`."""
    for name, operation in OPERATION_FILES.items():
        if os.path.exists(f"{git_dir}/{name}"):
            return operation
    return None


def file_version(path: str) -> FileVersion:
    """Return a value that changes whenever the file is replaced or added to."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _find_git_dir(folder: str) -> str | None:
    while not os.path.exists(f"{folder}/.git"):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    if os.path.isdir(f"{folder}/.git"):
        return f"{folder}/.git"
    return os.path.join(folder, _read_line(f"{folder}/.git").removeprefix("gitdir: "))


def _read_line(path: str) -> str:
    try:
        return os.fsdecode(read_at_most(path, _MAX_LINE_BYTES).partition(b"\n")[0].rstrip(b"\r"))
    except OSError:
        return ""
