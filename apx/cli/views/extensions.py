"""Printing extensions, for `apx extensions`."""

from typing import TYPE_CHECKING

from apx.cli.output import Piece, Styled, echo, echo_err, echo_lines
from apx.extensions import catalog
from apx.extensions.fingerprint import SHOWN_DIGITS
from apx.ledger.extensions import InstalledExtension
from apx.system.text import join_first
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.extensions.approval import Review
    from apx.extensions.describe import Changes
    from apx.extensions.package import Package

_MAX_LISTED = 20


def styled_state(is_on: bool, unsandboxed: bool = False) -> Piece:
    if unsandboxed:
        return Styled("on, unsandboxed", "yellow")
    return Styled("on", "green") if is_on else "off"


def echo_package(address: str, package: "Package", state: Piece) -> None:
    from apx.extensions.describe import WARNING, describe_package

    manifest = package.manifest
    title = f"  {manifest.name} v{manifest.version.removeprefix('v')}  · "
    echo(Styled(address, "bold"), title, state, f"  · {package.fingerprint[:SHOWN_DIGITS]}")
    description = " ".join(manifest.description.split())
    lines = filter(None, (description, *describe_package(package)))
    echo_lines([Styled(line, "yellow") if line.startswith(WARNING) else line] for line in lines)


def package_as_json(package: "Package") -> dict[str, object]:
    from apx.extensions.describe import describe_package

    more = {"fingerprint": package.fingerprint, "skills": package.skills, "files": len(package.files)}
    return package.manifest.model_dump(mode="json") | more | {"details": describe_package(package)}


def echo_changes(heading: str, changes: "Changes") -> None:
    echo(f"\n{heading}")
    echo_lines([f"  {line}"] for line in changes.lines())


def echo_next_steps(workspace: Workspace, extension: InstalledExtension) -> None:
    if extension.is_on:
        return
    unset = catalog.status_of(workspace, extension).unset_secrets
    echo()
    for name in unset:
        echo(f"Set its secret with: apx extensions secret {extension.address} {name}")
    echo(f"Turn it on with: apx extensions on {extension.address}")


def echo_effects(workspace: Workspace, reviewed: "Review") -> None:
    from apx.extensions import approval

    manifest = reviewed.package.manifest
    addresses = approval.routines_gaining_servers(workspace, reviewed.extension, manifest)
    if addresses:
        echo(f"These routines gain its servers: {join_first(addresses, _MAX_LISTED)}")
    elif manifest.mcp:
        echo("No routine gains its servers yet.")
    if manifest.plugin and manifest.plugin.observe and not workspace.is_served:
        echo_err("Its plugin gets events while `apx serve` runs, and none is running.")
