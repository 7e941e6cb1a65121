"""Inspecting, installing, re-reading and removing extensions by command. None of this runs an extension's code."""

import shutil

from apx.errors import ApxError
from apx.extensions import copies, declared, drift, sources, troubles
from apx.extensions.package import Package
from apx.extensions.places import Places
from apx.ledger import extensions, projects
from apx.ledger.extensions import Installed
from apx.workspace import Workspace


def inspect(location: str) -> Package:
    """Read the package at a folder or a git URL without installing it."""
    with sources.opened(sources.locate(location)) as package:
        return package


def install(workspace: Workspace, location: str, *, reviewed: str | None = None) -> tuple[Installed, Package]:
    """Install from a folder or a git URL. The caller must show the package to the owner.

    If `reviewed` is given, a source with another fingerprint is refused.
    """
    source = sources.locate(location)
    with sources.opened(source) as package:
        if reviewed not in (None, package.fingerprint):
            raise ApxError(f"{source} has changed since you reviewed it. Review it again.")
        return _install_copy(workspace, None, package, source), package


def reread(workspace: Workspace, extension: Installed) -> tuple[Installed, Package]:
    """Install an extension again from its source. The caller must show the package to the owner."""
    if extension.project_key is not None:
        package = declared.read(projects.by_key(workspace.ledger, extension.project_key).folder, extension.id)
        if package.fingerprint != extension.applied:
            raise ApxError(f"{extension.address} has changes that are not applied. See `apx diff`, then `apx apply`.")
        return _install_copy(workspace, extension.project_key, package, extension.source), package
    with sources.opened(sources.locate(extension.source)) as package:
        if package.manifest.id != extension.id:
            raise ApxError(
                f"{extension.source} now holds `{package.manifest.id}`. Use `apx extensions install` for it."
            )
        return _install_copy(workspace, None, package, extension.source), package


def remove(workspace: Workspace, extension: Installed) -> None:
    """Delete an extension, with its secrets, data and logs."""
    if extension.project and not extension.removed:
        raise ApxError(
            f"{extension.address} is part of its project: delete {extension.source} there and run `apx apply`.\n"
            f"To stop it now: apx extensions off {extension.address}"
        )
    paths = Places.of(workspace, extension)
    # The secrets go before the row, so that a crash cannot leave them to the next extension with this id.
    extensions.turn_off(workspace.ledger, extension.key)
    workspace.nudge()
    for folder in (paths.secrets.folder, paths.root):
        if folder.exists():
            shutil.rmtree(folder)
    with workspace.ledger.transaction():
        troubles.clear(workspace, extension)
        extensions.delete(workspace.ledger, extension.key)


def _install_copy(workspace: Workspace, project_key: int | None, package: Package, source: str) -> Installed:
    installed = copies.install(workspace, project_key, package, source, shown=True)
    workspace.nudge()
    copies.sweep(workspace, project_key, installed.id)
    if installed.is_on:
        # Hashing the new copy now spares the next run from doing it.
        drift.check(workspace, installed)
    return installed
