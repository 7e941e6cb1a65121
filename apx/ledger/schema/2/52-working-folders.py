"""Give each followed project one working folder, in place of a checkout for each commit.

The applied checkout is renamed. What runs wrote in any other is linked into it, or set aside, before that checkout is
deleted, so this can be killed at any point and run again.
"""

import filecmp
import json
import os
import shutil
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from apx.ledger import Ledger
from apx.system.clone_paths import FOLLOWED, ClonePaths
from apx.system.git import GitError, git

# Format 1 wrote this as it linked a checkout's untracked files into the next one: each file's inode and time.
_HANDOVER_RECORD = ".git/apx-handed-over"


def migrate(ledger: Ledger) -> None:
    state = ledger.path.parent
    applied = {}
    sql = "SELECT key, identity, remote_path, revision FROM projects WHERE remote IS NOT NULL ORDER BY removed DESC"
    for key, identity, remote_path, revision in ledger.rows(sql):
        clone = ClonePaths.of(state, identity)
        applied[clone] = revision
        folder = (clone.work / remote_path).relative_to(state)
        ledger.execute("UPDATE projects SET folder = ? WHERE key = ?", str(folder), key)
    for old in state.glob("clones/*/"):
        clone = ClonePaths(state / FOLLOWED / old.name)
        _move_clone(old, clone, applied.get(clone))


def _move_clone(old: Path, clone: ClonePaths, applied: str | None) -> None:
    checkouts = [path for path in old.glob("[!.]*") if path.is_dir() and not path.is_symlink()]
    checkouts.sort(key=lambda path: (path.name == applied, path.stat().st_mtime))
    if checkouts and not clone.work.exists():
        current = checkouts.pop()
        reference = current / ".git/refs/apx/checked-out"
        reference.parent.mkdir(parents=True, exist_ok=True)
        reference.write_text(f"{current.name}\n")
        clone.root.mkdir(parents=True, exist_ok=True)
        current.rename(clone.work)
    set_aside = cache(clone.new_set_aside)
    for checkout in checkouts:
        try:
            _merge(checkout, clone.work, set_aside)
        except (GitError, OSError, ValueError):
            checkout.rename(set_aside() / f"{checkout.name}-whole")
        else:
            checkout.rename(old / f".{checkout.name}")
    # The other hidden folders are the scratch copies of killed fetches, in which nothing ever ran.
    for leftover in old.glob(".*/"):
        shutil.rmtree(leftover, ignore_errors=True)
    # A virtual environment, for one, has the folder's old path written into it.
    if applied and clone.work.exists() and not os.path.lexists(old / applied):
        (old / applied).symlink_to(os.path.relpath(clone.work, old))


def _merge(checkout: Path, work: Path, set_aside: Callable[[], Path]) -> None:
    """Finish a handover. A later run's file takes its place in the working folder, and any other is set aside."""
    record = checkout / _HANDOVER_RECORD
    handed_over = {}
    if record.exists() and not _was_returned_to(work, record):
        handed_over = {path: modified for path, (_, modified) in json.loads(record.read_bytes()).items()}
    tracked = {*git(work, "ls-files", "-z").split("\0"), *git(checkout, "ls-files", "-z").split("\0")}

    def move_out(path: str) -> None:
        os.renames(work / path, set_aside() / checkout.name / "replaced" / path)

    for path, modified in handed_over.items():
        was_deleted = not os.path.lexists(checkout / path)
        if was_deleted and path not in tracked and _modified(work / path) == modified:
            move_out(path)
    for path in _written_files(checkout):
        source, target = checkout / path, work / path
        if _is_same(source, target):
            continue
        is_new = record.exists() and handed_over.get(path) != _modified(source)
        if is_new and path not in tracked and _has_room(work, path) and _modified(source) > _modified(target):
            if os.path.lexists(target):
                move_out(path)
        else:
            target = set_aside() / checkout.name / path
        target.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, target, follow_symlinks=False)


def _was_returned_to(work: Path, record: Path) -> bool:
    """Say whether a force-push went back to the applied checkout, which then never got the other one's files."""
    return 0 < _modified(work / _HANDOVER_RECORD) < _modified(record)


def _written_files(checkout: Path) -> Iterator[str]:
    for path in set(git(checkout, "ls-files", "-z", "--others", "--modified").split("\0")) - {""}:
        # git lists a nested repository as one entry.
        inside = (checkout / path).rglob("*") if path.endswith("/") else [checkout / path]
        for file in inside:
            if file.is_symlink() or file.is_file():
                yield str(file.relative_to(checkout))


def _is_same(source: Path, target: Path) -> bool:
    if source.is_symlink() or target.is_symlink():
        return source.is_symlink() and target.is_symlink() and source.readlink() == target.readlink()
    return target.is_file() and (source.samefile(target) or filecmp.cmp(source, target, shallow=False))


def _has_room(work: Path, path: str) -> bool:
    parents = [work / parent for parent in PurePosixPath(path).parents]
    return not (work / path).is_dir() and not any(parent.is_symlink() or parent.is_file() for parent in parents)


def _modified(path: Path) -> int:
    return path.lstat().st_mtime_ns if os.path.lexists(path) else 0
