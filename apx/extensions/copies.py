"""Making and discarding installed copies.

Each install writes a new folder, and the ledger's row says which one is in use. So a copy is whole before anything
points at it, and a crash or a rollback leaves the old one as it was.
"""

import json
import os
import shutil
import time
from typing import TYPE_CHECKING

from apx.extensions import tree, troubles
from apx.extensions.places import Places
from apx.ledger import extensions, runs
from apx.ledger.extensions import Contents, Installed
from apx.system.clock import HOUR
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.extensions.package import Package

_DRAFT = "draft-"


def install(
    workspace: Workspace, project_key: int | None, package: "Package", source: str, *, shown: bool
) -> Installed:
    """Joins the caller's transaction, if there is one."""
    ledger, extension_id = workspace.ledger, package.manifest.id
    places = Places.named(workspace, project_key, extension_id)
    places.create()
    sweep(workspace, project_key, extension_id)
    name = f"{package.fingerprint[: tree.SHOWN_DIGITS]}-{os.urandom(4).hex()}"
    draft = places.copies / f"{_DRAFT}{name}"
    try:
        tree.copy_files(package.folder, draft, package.files)
        with ledger.transaction():
            draft.rename(places.copies / name)
            before = extensions.get(ledger, project_key, extension_id)
            installed = extensions.put(ledger, project_key, extension_id, source, name, contents(package), shown=shown)
            if shown:
                troubles.clear(workspace, installed)
            elif before and not installed.is_on and (before.is_on or (before.removed and before.approved)):
                troubles.note(workspace, installed, "off", _replaced(installed))
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return installed


def contents(package: "Package") -> Contents:
    plugin = package.manifest.plugin
    observe = " ".join(plugin.observe) if plugin else None
    return Contents(package.fingerprint, package.manifest.canonical(), json.dumps(package.files), observe)


def sweep(workspace: Workspace, project_key: int | None, extension_id: str) -> None:
    """Delete the copies that are not in use. While a run is going they stay, as its servers may have started in one."""
    places = Places.named(workspace, project_key, extension_id)
    # The write lock keeps out an install that has named its copy and not yet committed.
    with workspace.ledger.transaction(durable=False):
        extension = extensions.get(workspace.ledger, project_key, extension_id)
        in_use = extension.copy if extension and not extension.removed else None
        is_busy = bool(runs.running(workspace.ledger))
        stale = [
            copy
            for copy in places.copies.glob("*")
            if copy.name != in_use and (_is_abandoned(copy) if copy.name.startswith(_DRAFT) else not is_busy)
        ]
    for copy in stale:
        shutil.rmtree(copy, ignore_errors=True)


def _is_abandoned(draft: os.PathLike[str]) -> bool:
    try:
        return os.stat(draft).st_mtime < time.time() - HOUR
    except FileNotFoundError:
        return False


def _replaced(extension: Installed) -> str:
    return (
        f"The extension {extension.address} is off, because its files changed in the project. "
        f"Review them with `apx extensions on {extension.address}`."
    )
