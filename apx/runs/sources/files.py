"""`files`: the paths that match a pattern, once they have stopped growing."""

import asyncio
import contextlib
import fcntl
import glob
import os
import signal
import stat
import sys
import time
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from apx.errors import ApxError
from apx.ledger import handled
from apx.runs.context import RunContext
from apx.runs.results import PreResult
from apx.runs.sources import Item, ItemList, Reading, item_key
from apx.spec.actions import ACTIONS
from apx.spec.sources import fixed_folder
from apx.system.text import as_line
from apx.system.threads import in_thread
from apx.trust.checkout import require_trusted

SCOPE = "files"
_REWRITTEN_SCOPE = "rewritten files"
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


async def record_rewrites(run: RunContext, pre: PreResult) -> None:
    """Mark as handled a file that has changed during two runs in a row, which is the routine's own doing.

    After one run it is still new, since someone else may have replaced it meanwhile.
    """
    ledger, routine_key = run.workspace.ledger, run.routine.key
    rewritten = set(handled.items(ledger, routine_key, _REWRITTEN_SCOPE))
    added, forgotten = [], []
    for (_, key), path in zip(pre.new_items, pre.output.split("\n"), strict=False):
        if key in rewritten:
            forgotten.append((_REWRITTEN_SCOPE, key))
        with contextlib.suppress(OSError):
            key_now = _key(os.path.normpath(path), os.stat(run.project.folder / path))
            if key_now != key:
                added.append((SCOPE if key in rewritten else _REWRITTEN_SCOPE, key_now))

    def record() -> None:
        handled.add_items(ledger, routine_key, added, time.time())
        handled.forget_items(ledger, routine_key, forgotten)

    if added or forgotten:
        await run.record(record)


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
                    found[path] = File(_key(path, status), status.st_ctime)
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
    complete = [
        path for path in unchanged if found[path].key in known or not _is_being_written(os.path.join(folder, path))
    ]
    return sorted(complete, key=lambda path: (found[path].changed, path))


def is_one_line(path: str) -> bool:
    return as_line(path) == path


def _key(path: str, status: os.stat_result) -> str:
    return item_key(f"{path}\0{status.st_size}\0{status.st_mtime_ns}")


def _in_any_case(pattern: str) -> str:
    """Make `*.pdf` match the `.PDF` that scanners and cameras write."""
    stem, suffix = os.path.splitext(pattern)
    if not suffix[1:].isalnum():
        return pattern
    return stem + "." + "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix[1:])


def _is_temporary(path: str) -> bool:
    return path.endswith(_DOWNLOAD_SUFFIXES) or os.path.basename(path).startswith("~$")


def _is_being_written(path: str) -> bool:
    # Firefox keeps an empty file under the final name while it downloads.
    if os.path.exists(f"{path}.part"):
        return True
    if sys.platform != "linux":
        return False
    # Linux refuses a read lease on a file that is open for writing.
    try:
        with open(path, "rb", buffering=0) as file:
            # If a writer comes during the lease, the default signal would end this process. This one is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except (BlockingIOError, PermissionError):
        # There is no lease on a network share or another user's file, so one that has long been still counts as whole.
        with contextlib.suppress(OSError):
            return time.time() - os.stat(path).st_ctime < _MAX_STALL_SECONDS
    except OSError:
        pass
    return False


def _as_argument(path: str) -> str:
    """Write a path so that no program takes it for an option, and no shell trims it."""
    if path[0].isalnum():
        return path
    return f"./{path}"
