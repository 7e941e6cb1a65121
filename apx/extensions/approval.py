"""Turning extensions on and off. Turning one on approves exactly the files that its copy has now."""

import difflib
import json
from dataclasses import dataclass

from apx.errors import ApxError
from apx.extensions import alerts, copies, fingerprint, integrity
from apx.extensions.describe import Changes, compare
from apx.extensions.package import Package, read_package
from apx.extensions.paths import copy_path
from apx.ledger import extensions, routines
from apx.ledger.extensions import InstalledExtension
from apx.spec.actions import MODEL_ACTIONS
from apx.spec.manifest import Manifest
from apx.workspace import Workspace


@dataclass(frozen=True)
class Review:
    """An installed copy as it is on the disk."""

    extension: InstalledExtension
    package: Package
    stamp: str | None
    unseen: Changes | None
    """The changes since `install` or `apply` last showed the extension, or None if there are none."""
    unapproved: Changes | None
    """The changes since it was last turned on, or None if there are none or it has never been on."""


def review(workspace: Workspace, extension: InstalledExtension) -> Review:
    """Read an installed copy from disk, and turn the extension off if the copy is not what was approved."""
    copy = copy_path(workspace, extension)
    try:
        files, stamp = integrity.hash_copy(copy)
        package = read_package(copy, str(copy), files)
    except (ApxError, OSError) as error:
        integrity.check(workspace, extension, rehash=True)
        reason = error.strerror if isinstance(error, OSError) else str(error).splitlines()[0]
        raise ApxError(
            f"The installed copy of {extension.address} is damaged: {reason}\n"
            f"Restore it with: apx extensions reread {extension.address}"
        ) from None
    if extension.is_on and package.fingerprint != extension.approved:
        integrity.check(workspace, extension, rehash=True)
        extension = extension._replace(is_on=False)
    unapproved = None
    if extension.approved:
        unapproved = _changes_since(workspace, extension, extension.approved, package)
    unseen = _changes_since(workspace, extension, extension.shown, package)
    return Review(extension, package, stamp, unseen, unapproved)


def diff_manifest(workspace: Workspace, reviewed: Review) -> list[str]:
    """Return the manifest's lines that differ from the version that was last approved, or else last shown."""
    extension = reviewed.extension
    before = extensions.contents_of(workspace.ledger, extension.key, extension.approved or extension.shown)
    if before is None:
        return []
    old, new = (
        json.dumps(json.loads(manifest), indent=2, ensure_ascii=False).splitlines()
        for manifest in (before.manifest, reviewed.package.manifest.canonical())
    )
    # The first two lines are the diff's headers.
    lines = list(difflib.unified_diff(old, new, n=1))[2:]
    return [line for line in lines if not line.startswith("@@")]


def turn_on(
    workspace: Workspace, reviewed: Review, fingerprint: str | None = None, *, unsandboxed: bool = False
) -> None:
    """Approve the reviewed copy and turn the extension on.

    `fingerprint` is the one that the owner agreed to. Without it, the copy must be the one that was last shown.
    """
    extension, package = reviewed.extension, reviewed.package
    _require_agreement(reviewed, fingerprint)
    if unsandboxed and not any(server.command for server in package.manifest.mcp.values()):
        raise ApxError(f"`--unsandboxed` is for local servers, and {extension.address} has none. Leave it out.")
    contents = copies.contents(package)
    unset = integrity.unset_secrets(workspace, extension, contents.manifest)
    if unset:
        commands = "; ".join(f"apx extensions secret {extension.address} {name}" for name in unset)
        raise ApxError(f"{extension.address} needs its secrets before it can be turned on. Set them with: {commands}")
    if package.manifest.plugin:
        from apx.extensions.plugins.self_test import verified_sandbox

        verified_sandbox()
    with workspace.ledger.transaction():
        if not extensions.approve(workspace.ledger, extension, contents, reviewed.stamp, unsandboxed):
            raise ApxError(f"{extension.address} was replaced just now. Look at it again.")
        alerts.clear_problems(workspace, extension)


def turn_off(workspace: Workspace, extension: InstalledExtension) -> None:
    with workspace.ledger.transaction():
        extensions.turn_off(workspace.ledger, extension.key)
        alerts.clear_problems(workspace, extension)


def routines_gaining_servers(workspace: Workspace, extension: InstalledExtension, manifest: Manifest) -> list[str]:
    """Return the addresses of the routines whose agents can call the extension's servers while it is on."""
    if not manifest.mcp:
        return []
    names = {*manifest.mcp, *(f"{extension.id}-{name}" for name in manifest.mcp)}
    return [
        routine.address
        for routine in routines.list_all(workspace.ledger, extension.project_key)
        if routine.action in MODEL_ACTIONS and _may_use_servers(json.loads(routine.spec), names)
    ]


def _may_use_servers(spec: dict[str, dict[str, list[str]]], names: set[str]) -> bool:
    wanted = spec.get("tools", {}).get("servers")
    return wanted is None or any(pattern.partition(".")[0] in names for pattern in wanted)


def _require_agreement(reviewed: Review, agreed: str | None) -> None:
    address, actual = reviewed.extension.address, reviewed.package.fingerprint
    if agreed is None:
        if reviewed.unseen:
            raise ApxError(
                f"The files of {address} are not the ones that you were last shown, so it is off.\n"
                f"Approve them with: apx extensions on {address} --fingerprint {actual}"
            )
    elif len(agreed) < fingerprint.SHOWN_DIGITS:
        raise ApxError(f"Give at least {fingerprint.SHOWN_DIGITS} digits of the fingerprint.")
    elif not actual.startswith(agreed.lower()):
        raise ApxError(f"The files of {address} do not have that fingerprint. See `apx extensions show {address}`.")


def _changes_since(
    workspace: Workspace, extension: InstalledExtension, old_fingerprint: str | None, current: Package
) -> Changes | None:
    if old_fingerprint == current.fingerprint:
        return None
    before = extensions.contents_of(workspace.ledger, extension.key, old_fingerprint)
    manifest = Manifest.model_validate_json(before.manifest) if before else None
    return compare(manifest, integrity.files_in(before), current.manifest, current.files)
