"""A disposable checkout of the fetched commit. Plans are read from it, so only commits say what runs."""

import os
import shutil

from apx.system import scripts
from apx.system.clone_paths import ClonePaths
from apx.system.git import GitError, git


def check_out_tip(clone: ClonePaths, revision: str, remote_path: str) -> None:
    """Make `clone.tip` look as the working folder would at this commit. Hold the clone's fetch lock."""
    try:
        _check_out(clone, revision)
    except GitError:
        shutil.rmtree(clone.tip)
        _check_out(clone, revision)
    (clone.tip / remote_path).mkdir(parents=True, exist_ok=True)
    _link_untracked_programs(clone)


def _check_out(clone: ClonePaths, revision: str) -> None:
    alternates = clone.tip / ".git/objects/info/alternates"
    if not alternates.exists():
        clone.tip.mkdir(exist_ok=True)
        git(clone.tip, "init", "--quiet")
        # A relative path keeps working when APX_HOME moves.
        alternates.write_text(os.path.relpath(clone.work / ".git/objects", clone.tip / ".git/objects") + "\n")
    this_repository = {"GIT_DIR": ".git"}
    git(clone.tip, "clean", "-ffdxq", env=this_repository)
    checkout = "checkout", "--quiet", "--force", "--detach", revision
    git(clone.tip, "-c", "core.logAllRefUpdates=false", *checkout, env=this_repository)


def _link_untracked_programs(clone: ClonePaths) -> None:
    """Link to what runs have made, since a command may name a program such as `.venv/bin/python`."""
    try:
        untracked = git(clone.work, "ls-files", "-z", "--others", "--directory").split("\0")
    except GitError:
        return
    tip = clone.tip.resolve()
    for path in filter(None, untracked):
        source, link = clone.work / path, tip / path
        # `os.access` is true of folders too.
        may_be_run = os.access(source, os.X_OK) or path.lower().endswith(scripts.SUFFIXES)
        has_place = link.parent.is_dir() and link.parent.resolve() == link.parent and not os.path.lexists(link)
        if may_be_run and has_place and ".apc" not in path.split("/"):
            link.symlink_to(source)
