"""`files`: the paths that match a pattern, once they have stopped growing."""

import asyncio
import contextlib
import glob
import os
import stat
import time
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from apx.errors import ApxError
from apx.ledger import handled
from apx.runs.context import RunContext
from apx.runs.sources import Item, ItemList, Reading, item_key
from apx.spec.actions import ACTIONS
from apx.spec.sources import fixed_folder
from apx.system.open_files import is_open_for_writing, shared_devices
from apx.system.text import as_line
from apx.system.threads import in_thread
from apx.trust.checkout import require_trusted

SCOPE = "files"
SETTLE_SECONDS = 1.0
MAX_FILES = 50_000
_MAX_STALL_SECONDS = 60.0
# An agent reads each file in a step of its own, and has few steps.
_MAX_FILES_FOR_AGENT = 10
_DOWNLOAD_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".download")


class File(NamedTuple):
    key: str
    """It differs once the file has grown or been replaced."""
    changed: float


async def read(run: RunContext) -> Reading:
    require_trusted(run.workspace, run.project)
    folder, patterns = run.project.folder, run.spec.files
    found = earlier = await in_thread(lambda: scan(folder, patterns))
    youngest = max((file.changed for file in found.values()), default=0)
    wait = min(youngest + SETTLE_SECONDS - time.time(), SETTLE_SECONDS)
    if wait > 0:
        await asyncio.sleep(wait)
        found = await in_thread(lambda: scan(folder, patterns))
    known = set(handled.items(run.workspace.ledger, run.routine.key, SCOPE))
    paths = await in_thread(lambda: settled(folder, found, earlier, known))
    unsafe = [path for path in paths if not is_one_line(path)]
    problem = None
    if unsafe:
        problem = f"Rename {as_line(unsafe[0])}: its name cannot be written as a line of text."
    items = [Item(found[path].key, _as_argument(path)) for path in paths if is_one_line(path)]
    max_items = _MAX_FILES_FOR_AGENT if ACTIONS[run.spec.action].uses_model else None
    return Reading([ItemList(SCOPE, items)], max_items=max_items, problem=problem)


def scan(folder: Path, patterns: Iterable[str]) -> dict[str, File]:
    """Return the files that match, by their path in the project."""
    found = {}
    for pattern in patterns:
        try:
            # glob takes a folder that it cannot list for an empty one.
            os.scandir(folder / fixed_folder(pattern)).close()
        except OSError as error:
            raise ApxError(f"The folder {fixed_folder(pattern)} cannot be read: {error.strerror}.") from None
        for path in glob.iglob(_in_any_case(pattern), root_dir=folder, recursive=True):
            with contextlib.suppress(OSError):
                status = os.stat(os.path.join(folder, path))
                if stat.S_ISREG(status.st_mode) and not _is_temporary(path):
                    path = os.path.normpath(path)
                    found[path] = File(file_key(path, status), status.st_ctime)
            if len(found) > MAX_FILES:
                raise ApxError(f"`{pattern}` matches too many files: the limit is {MAX_FILES:,}.")
    return found


def settled(
    folder: Path, found: Mapping[str, File], earlier: Mapping[str, File], known: Container[str] = ()
) -> list[str]:
    """List, oldest first, the files that are as they were earlier, and that nothing is still writing.

    One whose key is `known` was whole when it was handled. Left out, it would seem to have gone, and then be new again.
    """
    unchanged = [path for path, file in found.items() if path in earlier and earlier[path].key == file.key]
    shared = shared_devices() if unchanged else set()
    complete = [
        path
        for path in unchanged
        if found[path].key in known or not _is_being_written(os.path.join(folder, path), found[path], shared)
    ]
    return sorted(complete, key=lambda path: (found[path].changed, path))


def is_one_line(path: str) -> bool:
    return as_line(path) == path


def file_key(path: str, status: os.stat_result) -> str:
    return item_key(f"{path}\0{status.st_size}\0{status.st_mtime_ns}")


def _in_any_case(pattern: str) -> str:
    """Make `*.pdf` match the `.PDF` that scanners and cameras write."""
    stem, suffix = os.path.splitext(pattern)
    if not suffix[1:].isalnum():
        return pattern
    return stem + "." + "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix[1:])


def _is_temporary(path: str) -> bool:
    return path.endswith(_DOWNLOAD_SUFFIXES) or os.path.basename(path).startswith("~$")


def _is_being_written(path: str, file: File, shared: Container[int]) -> bool:
    # Firefox keeps an empty file under the final name while it downloads.
    if os.path.exists(f"{path}.part"):
        return True
    is_open = is_open_for_writing(path, shared)
    if is_open is None:
        # A scan or a copy may stall, so without proof a file must have been still for long.
        return time.time() - file.changed < _MAX_STALL_SECONDS
    return is_open


def _as_argument(path: str) -> str:
    """Write a path so that no program takes it for an option, and no shell trims it."""
    if path[0].isalnum():
        return path
    return f"./{path}"
