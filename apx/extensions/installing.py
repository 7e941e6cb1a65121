"""Inspecting, installing, re-reading and removing by command. None of it runs anything of the extension's."""

import shutil

from apx.errors import ApxError
from apx.extensions import copies, declared, drift, sources, troubles
from apx.extensions.package import Package
from apx.extensions.places import Places
from apx.ledger import extensions, projects
from apx.ledger.extensions import Installed
from apx.workspace import Workspace


def inspect(typed: str) -> Package:
    """What a folder or a git URL would bring."""
    with sources.opened(sources.locate(typed)) as package:
        return package


def install(workspace: Workspace, typed: str, *, reviewed: str | None = None) -> tuple[Installed, Package]:
    """The caller must show the owner the package. With `reviewed`, a source with another fingerprint is refused."""
    source = sources.locate(typed)
    with sources.opened(source) as package:
        if reviewed not in (None, package.fingerprint):
            raise ApxError(f"{source} has changed since you reviewed it. Review it again.")
        return _place(workspace, None, package, source), package


def reread(workspace: Workspace, extension: Installed) -> tuple[Installed, Package]:
    """Install it again from the same source. The caller must show the owner the package."""
    if extension.project_key is not None:
        package = declared.read(projects.by_key(workspace.ledger, extension.project_key).folder, extension.id)
        if package.fingerprint != extension.applied:
            raise ApxError(f"{extension.address} has changes that are not applied. See `apx diff`, then `apx apply`.")
        return _place(workspace, extension.project_key, package, extension.source), package
    with sources.opened(sources.locate(extension.source)) as package:
        if package.manifest.id != extension.id:
            raise ApxError(
                f"{extension.source} now holds `{package.manifest.id}`. Use `apx extensions install` for it."
            )
        return _place(workspace, None, package, extension.source), package


def remove(workspace: Workspace, extension: Installed) -> None:
    """Along with its secrets, data and logs."""
    if extension.project and not extension.removed:
        raise ApxError(
            f"{extension.address} is part of its project: delete {extension.source} there and run `apx apply`.\n"
            f"To stop it now: apx extensions off {extension.address}"
        )
    places = Places.of(workspace, extension)
    # The secrets go before the row, so that a crash cannot leave them to the next extension with this id.
    extensions.turn_off(workspace.ledger, extension.key)
    workspace.nudge()
    for folder in (places.secrets.folder, places.root):
        if folder.exists():
            shutil.rmtree(folder)
    with workspace.ledger.transaction():
        troubles.clear(workspace, extension)
        extensions.delete(workspace.ledger, extension.key)


def _place(workspace: Workspace, project_key: int | None, package: Package, source: str) -> Installed:
    installed = copies.install(workspace, project_key, package, source, shown=True)
    workspace.nudge()
    copies.sweep(workspace, project_key, installed.id)
    if installed.is_on:
        # Hashing the new copy now spares the next run from doing it.
        drift.check(workspace, installed)
    return installed
