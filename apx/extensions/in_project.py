"""The extensions in a project's `.apc/extensions/`, which are part of its plan."""

import os
from pathlib import Path

from apx.errors import InvalidFileError, Problem
from apx.extensions import alerts, copies
from apx.extensions.package import Package, read_package
from apx.ledger import extensions
from apx.ledger.projects import Project
from apx.spec.manifest import MANIFEST
from apx.workspace import Workspace

FOLDER = ".apc/extensions"


def scan(folder: Path) -> tuple[dict[str, Package], list[Problem], set[str]]:
    """Read a project's extensions. Return the valid ones by id, every problem, and the ids of the invalid ones."""
    root = folder / FOLDER
    if not root.is_dir():
        return {}, [], set()
    packages, problems, invalid = {}, [], set()
    for name in sorted(os.listdir(root)):
        if name.startswith(".") or not _may_hold_a_manifest(root / name):
            continue
        try:
            packages[name] = read(folder, name)
        except InvalidFileError as error:
            problems += error.problems
            invalid.add(name)
    return packages, problems, invalid


def read(folder: Path, extension_id: str) -> Package:
    relative_path = f"{FOLDER}/{extension_id}"
    if (folder / relative_path).is_symlink():
        raise InvalidFileError([Problem(relative_path, 1, "This is a link: put the extension's own folder here.")])
    package = read_package(folder / relative_path, relative_path)
    if package.manifest.id != extension_id:
        message = f"The id is `{package.manifest.id}`, but the folder is `{extension_id}`: make them the same."
        raise InvalidFileError([Problem(f"{relative_path}/{MANIFEST}", 1, message, "id")])
    return package


def install(workspace: Workspace, project: Project, package: Package, *, shown: bool) -> None:
    """Install a project's extension without turning it on. `shown` says whether the owner saw this change."""
    copies.install(workspace, project.key, package, f"{FOLDER}/{package.manifest.id}", shown=shown)


def remove(workspace: Workspace, project: Project, extension_id: str) -> None:
    """Mark a project's extension as removed.

    Its secrets and data are kept, since a stash or a checkout can take a folder away for a moment.
    """
    extension = extensions.get(workspace.ledger, project.key, extension_id)
    if extension:
        extensions.mark_removed(workspace.ledger, extension.key)
        alerts.clear_problems(workspace, extension)


def _may_hold_a_manifest(folder: Path) -> bool:
    """Return whether a folder has a manifest or is unreadable, which must be reported and not taken for a removal."""
    try:
        os.lstat(folder / MANIFEST)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True
