"""A disposable checkout of the fetched commit. Plans are read from it, so only commits say what runs."""

import os
import shutil

from apx.system.clone_paths import ClonePaths
from apx.system.git import GitError, git


def check_out_tip(clone: ClonePaths, revision: str, remote_path: str) -> None:
    """Make `clone.tip` hold this commit and nothing else. Hold the clone's fetch lock."""
    try:
        _check_out(clone, revision)
    except GitError:
        shutil.rmtree(clone.tip)
        _check_out(clone, revision)
    (clone.tip / remote_path).mkdir(parents=True, exist_ok=True)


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
