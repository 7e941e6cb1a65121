"""Finding installed extensions and reporting their status."""

import json
from dataclasses import dataclass
from pathlib import Path

from apx.errors import ApxError
from apx.extensions import alerts, integrity
from apx.ledger import extensions
from apx.ledger.extensions import InstalledExtension
from apx.system.text import did_you_mean
from apx.workspace import Workspace


@dataclass(frozen=True)
class ExtensionStatus:
    id: str
    project: str | None
    """The project's name, or None for an extension that was installed by command."""
    address: str
    name: str
    version: str
    description: str
    on: bool
    unsandboxed: bool
    fingerprint: str
    source: str
    unset_secrets: list[str]
    troubles: list[str]
    """The extension's problems. This name is a key of `--json`, so it stays."""


def list_extensions(workspace: Workspace) -> list[ExtensionStatus]:
    """List the installed extensions. Copies are checked first, so an unusable one is never listed as on."""
    for extension in extensions.list_enabled(workspace.ledger):
        integrity.check(workspace, extension)
    return [
        status_of(workspace, extension) for extension in extensions.list_all(workspace.ledger) if not extension.removed
    ]


def status_of(workspace: Workspace, extension: InstalledExtension) -> ExtensionStatus:
    manifest = json.loads(extension.manifest)
    return ExtensionStatus(
        id=extension.id,
        project=extension.project,
        address=extension.address,
        name=manifest["name"],
        version=manifest["version"],
        description=manifest.get("description", ""),
        on=bool(extension.is_on),
        unsandboxed=bool(extension.is_on and extension.unsandboxed),
        fingerprint=extension.fingerprint,
        source=extension.source,
        unset_secrets=integrity.unset_secrets(workspace, extension, extension.manifest),
        troubles=alerts.problems_of(workspace, extension),
    )


def find(workspace: Workspace, address: str, *, removed_too: bool = False) -> InstalledExtension:
    """Find an extension by `project/id` or by `id`.

    A bare id means the one installed by command, else the only match, else the one in the current folder's project.
    """
    installed = extensions.list_all(workspace.ledger)
    matches = [extension for extension in installed if address in (extension.id, extension.address)]
    present = [extension for extension in matches if not extension.removed]
    if present or not removed_too:
        matches = present
    exact = [extension for extension in matches if extension.address == address]
    if exact:
        matches = exact
    if len(matches) > 1:
        matches = _prefer_current_project(workspace, matches)
    if len(matches) > 1:
        addresses = ", ".join(extension.address for extension in matches)
        raise ApxError(f"`{address}` is in several projects. Say which: {addresses}.")
    if not matches:
        hint = did_you_mean(address, [extension.address for extension in installed if not extension.removed])
        raise ApxError(f"There is no extension `{address}`.{hint or ' See them with `apx extensions`.'}")
    return matches[0]


def _prefer_current_project(workspace: Workspace, matches: list[InstalledExtension]) -> list[InstalledExtension]:
    project = workspace.project_around(Path.cwd())
    if project is None:
        return matches
    in_current_project = [extension for extension in matches if extension.project_key == project.key]
    return in_current_project or matches
