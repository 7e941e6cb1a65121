"""Installing an extension from a folder or a git URL, and removing one."""

import shlex
import shutil

from apx.errors import ApxError
from apx.extensions import alerts, copies, in_project, integrity
from apx.extensions.package import Package
from apx.extensions.paths import ExtensionPaths
from apx.extensions.sources import open_source, parse_source
from apx.ledger import extensions, projects, templates
from apx.ledger.extensions import InstalledExtension
from apx.workspace import Workspace


def inspect(location: str) -> Package:
    """Read the package at a folder or a git URL without installing it."""
    with open_source(parse_source(location)) as package:
        return package


def install(
    workspace: Workspace, location: str, *, reviewed: str | None = None, moved: bool = False
) -> tuple[InstalledExtension, Package]:
    """Install from a folder or a git URL. The caller must show the package to the owner.

    If `reviewed` is given, a source with another fingerprint is refused. `moved` is the owner's word that this is the
    installed extension of that id, at a new source.
    """
    source = parse_source(location)
    with open_source(source) as package:
        if reviewed not in (None, package.fingerprint):
            raise ApxError(f"{source} has changed since you reviewed it. Review it again.")
        if not moved:
            _require_nothing_to_inherit(workspace, package.manifest.id, source)
        return _install_copy(workspace, None, package, source), package


def reread(workspace: Workspace, extension: InstalledExtension) -> tuple[InstalledExtension, Package]:
    """Install an extension again from its source. The caller must show the package to the owner."""
    if extension.project_key is not None:
        package = in_project.read(projects.by_key(workspace.ledger, extension.project_key).folder, extension.id)
        if package.fingerprint != extension.applied:
            raise ApxError(f"{extension.address} has changes that are not applied. See `apx diff`, then `apx apply`.")
        return _install_copy(workspace, extension.project_key, package, extension.source), package
    with open_source(parse_source(extension.source)) as package:
        if package.manifest.id != extension.id:
            raise ApxError(
                f"{extension.source} now holds `{package.manifest.id}`. Use `apx extensions install` for it."
            )
        return _install_copy(workspace, None, package, extension.source), package


def remove(workspace: Workspace, extension: InstalledExtension) -> None:
    """Delete an extension, with its secrets, data and logs."""
    if extension.project and not extension.removed:
        raise ApxError(
            f"{extension.address} is part of its project: delete {extension.source} there and run `apx apply`.\n"
            f"To stop it now: apx extensions off {extension.address}"
        )
    paths = ExtensionPaths.of(workspace, extension)
    # The secrets go before the row, so that a crash cannot leave them to the next extension with this id.
    extensions.turn_off(workspace.ledger, extension.key)
    for folder in (paths.secrets.folder, paths.root):
        if folder.exists():
            shutil.rmtree(folder)
    with workspace.ledger.transaction():
        alerts.clear_problems(workspace, extension)
        templates.keep(workspace.ledger, extension.key)
        extensions.delete(workspace.ledger, extension.key)


def _require_nothing_to_inherit(workspace: Workspace, extension_id: str, source: str) -> None:
    """Keep an extension's secrets and data from one that only shares its id. Another branch is the same source."""
    previous = extensions.get(workspace.ledger, None, extension_id)
    if previous is None or previous.source.partition("#")[0] == source.partition("#")[0]:
        return
    paths = ExtensionPaths.of(workspace, previous)
    if paths.secrets.names() or any(paths.data.glob("*")) or any(paths.homes.glob("*/*")):
        raise ApxError(
            f"`{extension_id}` is installed from {previous.source}, and has secrets or data that this one would get.\n"
            f"To delete them first: apx extensions rm {extension_id}\n"
            f"If it is the same extension, in a new place: apx extensions install --moved {shlex.quote(source)}"
        )


def _install_copy(workspace: Workspace, project_key: int | None, package: Package, source: str) -> InstalledExtension:
    installed = copies.install(workspace, project_key, package, source, shown=True)
    copies.prune(workspace, project_key, installed.id)
    if installed.is_on:
        # Hashing the new copy now spares the next run from doing it.
        integrity.check(workspace, installed)
    return installed
