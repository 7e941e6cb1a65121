"""Turning an extension on, which approves exactly the files that its copy has now, and off."""

import json
from dataclasses import dataclass

from apx.errors import ApxError
from apx.extensions import copies, drift, tree, troubles
from apx.extensions.changes import Changes, compare
from apx.extensions.package import Package, read_package
from apx.extensions.places import copy_of
from apx.ledger import extensions, routines
from apx.ledger.extensions import Installed
from apx.spec.manifest import Manifest
from apx.spec.routine import MODEL_ACTIONS
from apx.workspace import Workspace


@dataclass(frozen=True)
class Review:
    """An installed copy as it is on the disk."""

    extension: Installed
    package: Package
    stamp: str | None
    unseen: Changes | None
    """Since `install` or `apply` last showed it. None if it is what they showed."""
    unapproved: Changes | None
    """Since it was last turned on. None if it is the same, or has never been on."""


def review(workspace: Workspace, extension: Installed) -> Review:
    """If the copy is no longer what was approved, this turns it off."""
    copy = copy_of(workspace, extension)
    try:
        files, stamp = drift.survey(copy)
        package = read_package(copy, str(copy), files)
    except (ApxError, OSError) as error:
        drift.check(workspace, extension, rehash=True)
        reason = error.strerror if isinstance(error, OSError) else str(error).splitlines()[0]
        raise ApxError(
            f"The installed copy of {extension.address} is damaged: {reason}\n"
            f"Restore it with: apx extensions reread {extension.address}"
        ) from None
    if extension.is_on and package.fingerprint != extension.approved:
        drift.check(workspace, extension, rehash=True)
        extension = extension._replace(is_on=False)
    unapproved = _since(workspace, extension, extension.approved, package) if extension.approved else None
    return Review(extension, package, stamp, _since(workspace, extension, extension.shown, package), unapproved)


def turn_on(workspace: Workspace, seen: Review, fingerprint: str | None = None) -> None:
    """`fingerprint` is the one that the owner has agreed to. Without it, the copy must be what was last shown."""
    extension, package = seen.extension, seen.package
    _require_agreement(seen, fingerprint)
    contents = copies.contents(package)
    if unset := drift.unset_secrets(workspace, extension, contents.manifest):
        commands = "; ".join(f"apx extensions secret {extension.address} {name}" for name in unset)
        raise ApxError(f"{extension.address} needs its secrets before it can be turned on. Set them with: {commands}")
    if package.manifest.plugin:
        from apx.extensions.proof import proven_sandbox

        proven_sandbox()
    with workspace.ledger.transaction():
        if not extensions.approve(workspace.ledger, extension, contents, seen.stamp):
            raise ApxError(f"{extension.address} was replaced just now. Look at it again.")
        troubles.clear(workspace, extension)
    workspace.nudge()


def turn_off(workspace: Workspace, extension: Installed) -> None:
    with workspace.ledger.transaction():
        extensions.turn_off(workspace.ledger, extension.key)
        troubles.clear(workspace, extension)
    workspace.nudge()


def gaining_servers(workspace: Workspace, extension: Installed, manifest: Manifest) -> list[str]:
    """The addresses of the routines whose agents can call its servers while it is on."""
    if not manifest.mcp:
        return []
    names = {*manifest.mcp, *(f"{extension.id}-{name}" for name in manifest.mcp)}
    return [
        routine.address
        for routine in routines.every(workspace.ledger, extension.project_key)
        if routine.action in MODEL_ACTIONS and _may_use(json.loads(routine.spec), names)
    ]


def _may_use(spec: dict[str, dict[str, list[str]]], names: set[str]) -> bool:
    wanted = spec.get("tools", {}).get("servers")
    return wanted is None or any(pattern.partition(".")[0] in names for pattern in wanted)


def _require_agreement(seen: Review, fingerprint: str | None) -> None:
    address, actual = seen.extension.address, seen.package.fingerprint
    if fingerprint is None:
        if seen.unseen:
            raise ApxError(
                f"The files of {address} are not the ones that you were last shown, so it is off.\n"
                f"Approve them with: apx extensions on {address} --fingerprint {actual}"
            )
    elif len(fingerprint) < tree.SHOWN_DIGITS:
        raise ApxError(f"Give at least {tree.SHOWN_DIGITS} digits of the fingerprint.")
    elif not actual.startswith(fingerprint.lower()):
        raise ApxError(f"The files of {address} do not have that fingerprint. See `apx extensions show {address}`.")


def _since(workspace: Workspace, extension: Installed, fingerprint: str | None, now: Package) -> Changes | None:
    if fingerprint == now.fingerprint:
        return None
    before = extensions.contents_of(workspace.ledger, extension.key, fingerprint)
    manifest = Manifest.model_validate_json(before.manifest) if before else None
    return compare(manifest, drift.files_in(before), now.manifest, now.files)
