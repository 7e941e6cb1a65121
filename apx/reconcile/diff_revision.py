"""Comparing a project's files with a git revision. It needs no ledger, config or secrets."""

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from apx.errors import ApxError
from apx.reconcile.loader import load_project
from apx.reconcile.plan import ProjectState, plan
from apx.reconcile.projects import require_project_folder
from apx.reconcile.render.changes import describe_changes
from apx.reconcile.render.grants import with_grant_notes
from apx.reconcile.render.report import Report, with_forecasts, without_credentials
from apx.reconcile.render.scripts import ScriptLines
from apx.system import scripts
from apx.system.git import GitError, git, is_in_repository
from apx.system.secrets import Redactor

_PATHS_PER_CALL = 500
_SYMLINK_MODE = "120000"


def compare(folder: Path, base: str, recent_tokens: Callable[[str], Sequence[int]]) -> Report:
    if not is_in_repository(folder):
        raise ApxError(f"{folder} is not in a git repository, so there is no `{base}` to compare it with.")
    try:
        revision = git(folder, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    except GitError:
        raise ApxError(f"git knows no revision `{base}`. In a shallow clone, fetch it first.") from None
    before, old_texts = _state_at(folder, revision)
    if before == ProjectState():
        require_project_folder(str(folder))
    loaded = load_project(folder, before)
    items = describe_changes(plan(before, loaded.state), loaded)
    items = ScriptLines(folder, old_texts.get, Redactor([])).add_to(items, before, loaded.state)
    items = with_forecasts(with_grant_notes(items, folder, loaded.state), recent_tokens)
    where = f"against {base} at {revision[:7]}"
    return without_credentials(Report(folder.name, where, items, loaded.problems, [], before, loaded.state))


def _state_at(folder: Path, revision: str) -> tuple[ProjectState, dict[str, str | None]]:
    """Load the state at a revision, and its scripts' texts by hash.

    Only links, `.apc` and the files that its commands name are written out.
    """
    with tempfile.TemporaryDirectory() as scratch:
        tree = _Tree(folder, revision, Path(scratch).resolve())
        copy = tree.root / git(folder, "rev-parse", "--show-prefix")
        tree.write_out([copy / ".apc"])
        tree.write_out(link for link in tree.links if link.is_relative_to(os.path.realpath(copy / ".apc")))
        state = load_project(copy, ProjectState()).state
        candidates = {routine.scripts.paths for routine in state.routines.values()}
        candidates |= {server.scripts.paths for server in state.servers.values()}
        named = [copy / path for each in candidates for path in scripts.named_paths(folder, each)]
        tree.write_out(named, folders=False)
        state = load_project(copy, state).state
        return state, {digest: scripts.text_of(copy / path, digest) for path, digest in state.scripts}


class _Tree:
    """A revision, written out piece by piece through an index of its own."""

    def __init__(self, folder: Path, revision: str, scratch: Path) -> None:
        self.root = scratch / "tree"
        self._top = Path(git(folder, "rev-parse", "--show-toplevel"))
        self._index = {"GIT_INDEX_FILE": str(scratch / "index")}
        git(self._top, "read-tree", "--no-sparse-checkout", revision, env=self._index)
        listing = git(self._top, "ls-files", "-z", "--stage", env=self._index).split("\0")
        modes = {entry.partition("\t")[2]: entry[:6] for entry in listing if entry}
        self._files = {path for path, mode in modes.items() if mode != _SYMLINK_MODE}
        links = sorted(modes.keys() - self._files)
        self._check_out(links)
        self.links = [self.root / link for link in links]

    def write_out(self, targets: Iterable[Path], *, folders: bool = True) -> None:
        """Write out the files that these paths lead to and, with `folders`, the files inside them."""
        paths = {os.path.relpath(os.path.realpath(target), self.root) for target in targets}
        inside = tuple(f"{path}/" for path in paths if folders)
        self._check_out([file for file in self._files if file in paths or file.startswith(inside)])

    def _check_out(self, paths: list[str]) -> None:
        for start in range(0, len(paths), _PATHS_PER_CALL):
            batch = paths[start : start + _PATHS_PER_CALL]
            git(self._top, "checkout-index", "--force", f"--prefix={self.root}/", "--", *batch, env=self._index)
