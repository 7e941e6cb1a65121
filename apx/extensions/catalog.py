"""Finding installed extensions, and saying how each stands."""

import json
from dataclasses import dataclass
from pathlib import Path

from apx.errors import ApxError
from apx.extensions import drift, troubles
from apx.ledger import extensions
from apx.ledger.extensions import Installed
from apx.system.text import did_you_mean
from apx.workspace import Workspace


@dataclass(frozen=True)
class Entry:
    id: str
    project: str | None
    """None for one installed by command."""
    address: str
    name: str
    version: str
    description: str
    on: bool
    fingerprint: str
    source: str
    unset_secrets: list[str]
    troubles: list[str]


def listing(workspace: Workspace) -> list[Entry]:
    """Copies are checked first, so that none is listed as on which could not be used."""
    for extension in extensions.turned_on(workspace.ledger):
        drift.check(workspace, extension)
    return [entry_of(workspace, extension) for extension in extensions.every(workspace.ledger) if not extension.removed]


def entry_of(workspace: Workspace, extension: Installed) -> Entry:
    manifest = json.loads(extension.manifest)
    return Entry(
        id=extension.id,
        project=extension.project,
        address=extension.address,
        name=manifest["name"],
        version=manifest["version"],
        description=manifest.get("description", ""),
        on=bool(extension.is_on),
        fingerprint=extension.fingerprint,
        source=extension.source,
        unset_secrets=drift.unset_secrets(workspace, extension, extension.manifest),
        troubles=troubles.of(workspace, extension),
    )


def find(workspace: Workspace, address: str, *, removed_too: bool = False) -> Installed:
    """By `project/id`, or by `id`: the one installed by command, else the only one, else this folder's project's."""
    every = extensions.every(workspace.ledger)
    found = [extension for extension in every if address in (extension.id, extension.address)]
    found = [extension for extension in found if not extension.removed] or (found if removed_too else [])
    found = [extension for extension in found if extension.address == address] or found
    if len(found) > 1 and (here := workspace.project_around(Path.cwd())):
        found = [extension for extension in found if extension.project_key == here.key] or found
    if len(found) > 1:
        raise ApxError(f"`{address}` is in several projects. Say which: {', '.join(e.address for e in found)}.")
    if not found:
        hint = did_you_mean(address, [extension.address for extension in every if not extension.removed])
        raise ApxError(f"There is no extension `{address}`.{hint or ' See them with `apx extensions`.'}")
    return found[0]
