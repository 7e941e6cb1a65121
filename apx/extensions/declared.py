"""The extensions in a project's `.apc/extensions/`, which are part of its plan."""

import os
from pathlib import Path

from apx.errors import InvalidFileError, Problem
from apx.extensions import copies, troubles
from apx.extensions.details import details
from apx.extensions.package import Package, read_package
from apx.ledger import extensions
from apx.ledger.projects import Project
from apx.spec.manifest import MANIFEST
from apx.workspace import Workspace

__all__ = ["FOLDER", "Package", "details", "install", "read", "remove", "scan"]

FOLDER = ".apc/extensions"


def scan(folder: Path) -> tuple[dict[str, Package], list[Problem], set[str]]:
    """From a project's folder: the valid ones by id, every problem, and the ids that are invalid."""
    packages, problems, invalid = {}, [], set()
    for name in sorted(os.listdir(folder / FOLDER)) if (folder / FOLDER).is_dir() else ():
        if not name.startswith(".") and _may_hold_a_manifest(folder / FOLDER / name):
            try:
                packages[name] = read(folder, name)
            except InvalidFileError as error:
                problems += error.problems
                invalid.add(name)
    return packages, problems, invalid


def read(folder: Path, extension_id: str) -> Package:
    place = f"{FOLDER}/{extension_id}"
    if (folder / place).is_symlink():
        raise InvalidFileError([Problem(place, 1, "This is a link: put the extension's own folder here.")])
    package = read_package(folder / place, place)
    if package.manifest.id != extension_id:
        message = f"The id is `{package.manifest.id}`, but the folder is `{extension_id}`: make them the same."
        raise InvalidFileError([Problem(f"{place}/{MANIFEST}", 1, message, "id")])
    return package


def install(workspace: Workspace, project: Project, package: Package, *, shown: bool) -> None:
    """`shown` is whether the owner saw this change. Either way it is never turned on here."""
    copies.install(workspace, project.key, package, f"{FOLDER}/{package.manifest.id}", shown=shown)


def remove(workspace: Workspace, project: Project, extension_id: str) -> None:
    """Its secrets and data are kept, since a stash or a checkout can take a folder away for a moment."""
    if extension := extensions.get(workspace.ledger, project.key, extension_id):
        extensions.mark_removed(workspace.ledger, extension.key)
        troubles.clear(workspace, extension)


def _may_hold_a_manifest(folder: Path) -> bool:
    """A folder that cannot be looked into counts, so that it is reported rather than taken for removed."""
    try:
        os.lstat(folder / MANIFEST)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True
