"""Comparing a project's files with a git revision. It needs no ledger, config or secrets."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from apx.errors import ApxError
from apx.reconcile.plan import State, plan
from apx.reconcile.reading import read_project
from apx.reconcile.report import Report, with_forecasts
from apx.reconcile.wording import in_words
from apx.system import scripts
from apx.system.git import GitError, git, is_in_repository

_PATHS_A_CALL = 500


def compare(folder: Path, base: str, recent_tokens: Callable[[str], Sequence[int]]) -> Report:
    if not is_in_repository(folder):
        raise ApxError(f"{folder} is not in a git repository, so there is no `{base}` to compare it with.")
    try:
        revision = git(folder, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    except GitError:
        raise ApxError(f"git knows no revision `{base}`. In a shallow clone, fetch it first.") from None
    before = _state_at(folder, revision)
    reading = read_project(folder, before)
    items = with_forecasts(in_words(plan(before, reading.state), reading), recent_tokens)
    return Report(folder.name, f"against {base} at {revision[:7]}", items, reading.problems, [])


def _state_at(folder: Path, revision: str) -> State:
    """Only `.apc` and the files that its commands name are written out, however large the repository."""
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(folder, "read-tree", "--no-sparse-checkout", revision, env=index)
        tracked = set(git(folder, "ls-files", "-z", env=index).split("\0"))
        copy = Path(scratch, "tree", git(folder, "rev-parse", "--show-prefix"))

        def write_out(paths: list[str]) -> None:
            for start in range(0, len(paths), _PATHS_A_CALL):
                some = paths[start : start + _PATHS_A_CALL]
                git(folder, "checkout-index", "--force", f"--prefix={scratch}/tree/", "--", *some, env=index)

        write_out([path for path in tracked if path.startswith(".apc/")])
        state = read_project(copy, State()).state
        words = {thing.words for things in (state.routines, state.servers) for thing in things.values()}
        write_out(sorted(tracked & {path for each in words for path in scripts.named_paths(folder, each)}))
        return read_project(copy, state).state
