"""Checking that an installed copy is still the one that was approved."""

import contextlib
import json
import os
from pathlib import Path

from apx.errors import LedgerError
from apx.extensions import alerts, fingerprint
from apx.extensions.fingerprint import File, Files, TreeError
from apx.extensions.paths import ExtensionPaths, copy_path
from apx.ledger import extensions
from apx.ledger.extensions import ExtensionContents, InstalledExtension
from apx.workspace import Workspace


def check(workspace: Workspace, extension: InstalledExtension, *, rehash: bool = False) -> bool:
    """Return whether the extension may be used now. If it may not, turn it off and raise an alert."""
    reason = _describe_changed_copy(workspace, extension, rehash) or _describe_missing_secret(workspace, extension)
    if reason is None:
        return True
    with workspace.ledger.transaction():
        if extensions.turn_off(workspace.ledger, extension.key, extension.generation):
            text = f"The extension {extension.address} was turned off: {reason}"
            alerts.record_problem(workspace, extension, "off", text)
    return False


def hash_copy(copy: Path) -> tuple[Files, str | None]:
    """Hash a copy's files. If it is safe, also return a stat digest that lets later checks skip the hashing."""
    # File times are coarse: a file written in this very tick could be written again and keep its ctime.
    os.utime(copy.parent)
    tick = copy.parent.stat().st_ctime_ns
    listing = fingerprint.list_files(copy)
    files = fingerprint.hash_files(copy, listing)
    if any(status.st_ctime_ns >= tick for status in listing.values()):
        return files, None
    return files, fingerprint.stat_digest(listing.items())


def files_in(contents: ExtensionContents | None) -> Files:
    if contents is None:
        return {}
    return {path: File(*file) for path, file in json.loads(contents.files).items()}


def unset_secrets(workspace: Workspace, extension: InstalledExtension, manifest: str) -> list[str]:
    stored = ExtensionPaths.of(workspace, extension).secrets.names()
    return [secret["name"] for secret in json.loads(manifest).get("secrets", []) if secret["name"] not in stored]


def _describe_changed_copy(workspace: Workspace, extension: InstalledExtension, rehash: bool) -> str | None:
    copy = copy_path(workspace, extension)
    advice = f"Restore it with `apx extensions reread {extension.address}`, then turn it on."
    try:
        if not rehash and extension.stamp and fingerprint.stat_digest(fingerprint.walk(copy)) == extension.stamp:
            return None
        files, stamp = hash_copy(copy)
    except TreeError as error:
        return f"its installed copy changed. {error} {advice}"
    except OSError as error:
        return f"its installed copy cannot be read ({error.strerror}). {advice}"
    if fingerprint.fingerprint_of(files) != extension.approved:
        approved = files_in(extensions.contents_of(workspace.ledger, extension.key, extension.approved))
        paths = [path for path in {*files, *approved} if files.get(path) != approved.get(path)]
        return f"its installed copy changed since you approved it ({fingerprint.format_paths(paths)}). {advice}"
    # The stored digest only saves time, so a failure to write it is harmless.
    with contextlib.suppress(LedgerError):
        extensions.set_stamp(workspace.ledger, extension, stamp)
    return None


def _describe_missing_secret(workspace: Workspace, extension: InstalledExtension) -> str | None:
    unset = unset_secrets(workspace, extension, extension.manifest)
    if not unset:
        return None
    return f"its secret `{unset[0]}` is gone. Set it with `apx extensions secret {extension.address} {unset[0]}`."
