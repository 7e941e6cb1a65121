"""Making and discarding installed copies.

Each install writes a new folder, and the ledger's row says which one is in use. So a copy is whole before anything
points at it, and a crash or a rollback leaves the old one as it was.
"""

import json
import os
import shutil
import time
from typing import TYPE_CHECKING

from apx.extensions import alerts, fingerprint
from apx.extensions.paths import ExtensionPaths
from apx.ledger import extensions, runs
from apx.ledger.extensions import ExtensionContents, InstalledExtension
from apx.system.clock import HOUR
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.extensions.package import Package

_DRAFT_PREFIX = "draft-"


def install(
    workspace: Workspace, project_key: int | None, package: "Package", source: str, *, shown: bool
) -> InstalledExtension:
    """Copy a package into place and record it in the ledger, inside the caller's transaction if there is one."""
    ledger, extension_id = workspace.ledger, package.manifest.id
    paths = ExtensionPaths.named(workspace, project_key, extension_id)
    paths.create()
    prune(workspace, project_key, extension_id)
    name = f"{package.fingerprint[: fingerprint.SHOWN_DIGITS]}-{os.urandom(4).hex()}"
    draft = paths.copies / f"{_DRAFT_PREFIX}{name}"
    try:
        fingerprint.copy_files(package.folder, draft, package.files)
        with ledger.transaction():
            draft.rename(paths.copies / name)
            previous = extensions.get(ledger, project_key, extension_id)
            installed = extensions.put(ledger, project_key, extension_id, source, name, contents(package), shown=shown)
            if shown:
                alerts.clear_problems(workspace, installed)
            elif _was_approved(previous) and not installed.is_on:
                alerts.record_problem(workspace, installed, "off", _replaced_message(installed))
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return installed


def contents(package: "Package") -> ExtensionContents:
    plugin = package.manifest.plugin
    observe = None
    if plugin:
        observe = " ".join(plugin.observe)
    return ExtensionContents(package.fingerprint, package.manifest.canonical(), json.dumps(package.files), observe)


def prune(workspace: Workspace, project_key: int | None, extension_id: str) -> None:
    """Delete the copies that are not in use. They are kept during a run, whose servers may have started in one."""
    paths = ExtensionPaths.named(workspace, project_key, extension_id)
    # The write lock keeps out an install that has named its copy and not yet committed.
    with workspace.ledger.transaction(durable=False):
        extension = extensions.get(workspace.ledger, project_key, extension_id)
        in_use = None
        if extension and not extension.removed:
            in_use = extension.copy
        is_busy = bool(runs.running(workspace.ledger))
        stale = []
        for copy in paths.copies.glob("*"):
            if copy.name == in_use:
                continue
            if copy.name.startswith(_DRAFT_PREFIX):
                if _is_abandoned(copy):
                    stale.append(copy)
            elif not is_busy:
                stale.append(copy)
    for copy in stale:
        shutil.rmtree(copy, ignore_errors=True)


def _was_approved(previous: InstalledExtension | None) -> bool:
    """Return whether the previous version was on, or had been approved and was then removed."""
    return previous is not None and bool(previous.is_on or (previous.removed and previous.approved))


def _is_abandoned(draft: os.PathLike[str]) -> bool:
    try:
        return os.stat(draft).st_mtime < time.time() - HOUR
    except FileNotFoundError:
        return False


def _replaced_message(extension: InstalledExtension) -> str:
    return (
        f"The extension {extension.address} is off, because its files changed in the project. "
        f"Review them with `apx extensions on {extension.address}`."
    )
