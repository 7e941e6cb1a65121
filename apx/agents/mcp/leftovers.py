"""Cleaning up after a run's servers: their temporary folders, and any code that they made.

A sandbox can grant a folder, but cannot tell one name in it from another. So a script that a server makes there is set
aside once the server has gone. What to look at is kept on disk, so that this also happens after a crash.
"""

import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from apx.agents.permissions import WritePolicy, write_policy
from apx.agents.permissions.credentials import DEPENDENCY_FOLDERS
from apx.notices import inbox
from apx.system.files import write_atomically
from apx.system.home import Home
from apx.system.text import one_line
from apx.workspace import Workspace

_RECORD = "writable.json"


def scratch_folder(home: Home, run_id: int) -> Path:
    """Return the folder for what a run's servers need until it ends. A trial, whose id is 0, gets a new one."""
    return home.server_scratch / str(run_id or f"trial-{os.urandom(4).hex()}")


def watch(scratch: Path, writing: WritePolicy, writable: Iterable[str]) -> None:
    """Make the granted folders that are not there yet, and record how they stand before a server starts."""
    folders = [path for path in writable if not os.path.isfile(path)]
    if not folders:
        return
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    before = {entry.path: entry.inode() for folder in folders for entry in _unsafe_entries(writing, folder)}
    record = {"project": str(writing.folder), "folders": folders, "before": before}
    scratch.mkdir(parents=True, exist_ok=True)
    write_atomically(scratch / _RECORD, json.dumps(record).encode())


def clean_up(workspace: Workspace, scratch: Path) -> None:
    """Set aside what the servers must not leave, and tell the owner. Call it once they are gone."""
    destination = workspace.home.state / "set-aside" / f"run-{scratch.name}"
    moved = []
    for file in scratch.glob(f"*/{_RECORD}"):
        record = json.loads(file.read_bytes())
        writing = write_policy(workspace, Path(record["project"]), ())
        for folder in record["folders"]:
            for entry in list(_unsafe_entries(writing, folder)):
                if record["before"].get(entry.path) != entry.inode():
                    relative = os.path.relpath(entry.path, writing.folder)
                    _move(entry, destination / relative)
                    moved.append(relative)
    shutil.rmtree(scratch, ignore_errors=True)
    if not moved:
        return
    text = (
        f"Set aside {one_line(', '.join(sorted(moved)), 300)}, made during run {scratch.name} where an MCP server could"
        f" write. No agent may leave scripts, links or instructions there. Find what was moved in {destination}."
    )
    with workspace.ledger.transaction():
        inbox.record_alert(workspace, text, time.time())


def _unsafe_entries(writing: WritePolicy, top: str) -> Iterator[os.DirEntry[str]]:
    """Yield the topmost entries under a folder that `write_file` could not have made."""
    pending = [top] if os.path.isdir(top) else []
    while pending:
        for entry in list(os.scandir(pending.pop())):
            if _is_unsafe(writing, entry):
                yield entry
            elif entry.is_dir():
                pending.append(entry.path)


def _is_unsafe(writing: WritePolicy, entry: os.DirEntry[str]) -> bool:
    if entry.is_symlink() or writing.why_protected(os.path.relpath(entry.path, writing.folder)):
        return True
    if not entry.is_dir():
        return False
    can_look_inside = os.access(entry, os.R_OK | os.W_OK | os.X_OK)
    return entry.name.startswith(".") or entry.name in DEPENDENCY_FOLDERS or not can_look_inside


def _move(entry: os.DirEntry[str], target: Path) -> None:
    if entry.is_dir(follow_symlinks=False):
        os.chmod(entry, 0o700)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(entry.path, target)
