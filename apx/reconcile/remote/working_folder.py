"""Moving a working folder from one commit to another, without losing anything that runs wrote in it.

`git checkout` would overwrite an ignored file, and either refuses an edit or discards it. So git only says what
differs, and writes the files whose way has been cleared.
"""

import contextlib
import filecmp
import os
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path, PurePosixPath

from apx.system.clone_paths import ClonePaths
from apx.system.git import GitError, git

# Runs may use git themselves, so apx relies on neither their HEAD nor their index.
_CHECKED_OUT = "refs/apx/checked-out"
_UPDATING = "refs/apx/updating"
_INDEX = "apx-index"
_EXECUTABLE_MODE = "100755"
_SUBMODULE_MODE = "160000"
_PATHS_PER_CALL = 500


def remove_stale_locks(repository: Path, *files: str) -> None:
    """Remove git's lock files. apx works on these one at a time, so any lock was left by a git that was killed."""
    for file in files:
        (repository / ".git" / f"{file}.lock").unlink(missing_ok=True)


class WorkingFolder:
    """The folder in which a followed project's runs happen. Hold the clone's update lock while using it."""

    def __init__(self, clone: ClonePaths, remote_path: str, is_code: Callable[[str], bool]) -> None:
        """`is_code` judges a path from the top of the repository."""
        self._clone, self._root = clone, clone.work
        self._project = PurePosixPath(remote_path)
        self._is_code = is_code

    def is_at(self, revision: str) -> bool:
        """Say whether the folder has this commit, with its code and `.apc` as they were committed."""
        if self._reference(_UPDATING) or self._reference(_CHECKED_OUT) != revision:
            return False
        edits = self._edits(revision)
        return not self._additions_to_apc() and not any(self._must_undo(path, mode) for path, mode in edits.items())

    def update(self, revision: str) -> None:
        """Check out a commit. No run may be under way. If this is killed, the next call finishes its work."""
        remove_stale_locks(self._root, "index", "HEAD", "packed-refs", _CHECKED_OUT, _UPDATING)
        interrupted = self._reference(_UPDATING)
        if interrupted and interrupted != revision:
            self._move_to(interrupted)
        self._git("update-ref", _UPDATING, f"{revision}^{{commit}}")
        self._move_to(revision)
        self._git("update-ref", "--no-deref", "HEAD", revision)
        shutil.copy2(self._root / ".git" / _INDEX, self._root / ".git" / "index")
        self._git("update-ref", "-d", _UPDATING)
        (self._root / self._project).mkdir(parents=True, exist_ok=True)

    def undo_code_edits(self) -> None:
        """Put back the code of the commit that is checked out. Data, HEAD and the index stay, so runs may go on."""
        current = self._reference(_CHECKED_OUT)
        if current and not self.is_at(current) and not self._reference(_UPDATING):
            remove_stale_locks(self._root, _CHECKED_OUT)
            self._move_to(current)

    def _move_to(self, revision: str) -> None:
        current = self._reference(_CHECKED_OUT)
        old_files, edits = {}, {}
        if current:
            old_files, edits = self._files(current), self._edits(current)
        new_files = self._files(revision)
        for path in old_files.keys() - new_files.keys():
            if path not in edits:
                self._delete(path)
            elif self._must_undo(path, edits[path]) and not (self._root / path).is_dir():
                self._clear_way(path)
        to_write = []
        for path, mode in self._edits(revision).items():
            if old_files.get(path) != new_files[path] or self._must_undo(path, mode):
                to_write.append(path)
        for path in to_write:
            if path in edits or path not in old_files:
                self._clear_way(path)
        for start in range(0, len(to_write), _PATHS_PER_CALL):
            self._git("checkout-index", "--force", "--index", "--", *to_write[start : start + _PATHS_PER_CALL])
        for path in self._additions_to_apc():
            self._set_aside(path)
        self._git("update-ref", _CHECKED_OUT, revision)

    def _must_undo(self, path: str, committed_mode: str) -> bool:
        return committed_mode == _EXECUTABLE_MODE or self._is_code(path)

    def _files(self, revision: str) -> dict[str, str]:
        """Return the mode and hash of each file of a commit, by path."""
        entries = (entry.partition("\t") for entry in self._git("ls-tree", "-r", "-z", revision).split("\0") if entry)
        return {path: blob for blob, _, path in entries if not blob.startswith(_SUBMODULE_MODE)}

    def _edits(self, revision: str) -> dict[str, str]:
        """Load a commit into apx's index, and return the committed mode of each file that differs or is gone."""
        remove_stale_locks(self._root, _INDEX)
        try:
            self._git("read-tree", "--reset", revision)
        except GitError:
            # The index only saves hashing files again, and a power cut can damage it.
            (self._root / ".git" / _INDEX).unlink(missing_ok=True)
            self._git("read-tree", revision)
        self._git("update-index", "-q", "--ignore-submodules", "--refresh")
        fields = self._git("diff-files", "--raw", "-z", "--ignore-submodules").split("\0")
        modes = {path: status[1:7] for status, path in zip(fields[::2], fields[1::2], strict=False)}
        return {path: mode for path, mode in modes.items() if mode != _SUBMODULE_MODE}

    def _additions_to_apc(self) -> list[str]:
        """List what is in `.apc` and not in apx's index. Python makes its caches by itself, and they may stay."""
        listing = self._git("ls-files", "-z", "--others", "--", f":(literal){self._project / '.apc'}")
        return [path for path in listing.split("\0") if path and "/__pycache__/" not in path]

    def _delete(self, path: str) -> None:
        (self._root / path).unlink()
        with contextlib.suppress(OSError):
            for parent in PurePosixPath(path).parents[:-1]:
                (self._root / parent).rmdir()

    def _clear_way(self, path: str) -> None:
        """Set aside whatever is at a path, or stands where one of its folders must be."""
        for parent in reversed(PurePosixPath(path).parents[:-1]):
            place = self._root / parent
            if place.is_symlink() or (place.exists() and not place.is_dir()):
                self._set_aside(str(parent))
        if os.path.lexists(self._root / path):
            self._set_aside(path)

    def _set_aside(self, path: str) -> None:
        source = self._root / path
        # A run that makes the same edit every time is worth one copy, and one alert.
        for folder in self._clone.set_aside.glob("*/"):
            if _are_equal_files(source, folder / path):
                source.unlink()
                return
        target = self._set_aside_folder / path
        if os.path.lexists(target):
            target = self._clone.new_set_aside() / path
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)

    @cached_property
    def _set_aside_folder(self) -> Path:
        return self._clone.new_set_aside()

    def _reference(self, name: str) -> str:
        return self._git("for-each-ref", "--format=%(objectname)", name)

    def _git(self, *arguments: str) -> str:
        # Naming the repository keeps git from finding one further up, if this one has been damaged.
        env = {"GIT_DIR": ".git", "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": f".git/{_INDEX}"}
        return git(self._root, "-c", "core.splitIndex=false", *arguments, env=env)


def _are_equal_files(one: Path, other: Path) -> bool:
    are_files = all(path.is_file() and not path.is_symlink() for path in (one, other))
    return are_files and filecmp.cmp(one, other, shallow=False)
