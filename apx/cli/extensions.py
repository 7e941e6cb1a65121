"""`apx extensions`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from apx.cli.common import Json, ProjectName, new_app, read_secret
from apx.cli.output import Styled, echo, echo_err, echo_json, echo_lines, echo_table
from apx.cli.views.extensions import (
    echo_changes,
    echo_effects,
    echo_next_steps,
    echo_package,
    package_as_json,
    styled_state,
)
from apx.extensions import catalog
from apx.extensions.fingerprint import SHOWN_DIGITS
from apx.ledger import extensions
from apx.workspace import Workspace

app = new_app()


def _complete_address(incomplete: str) -> list[str]:
    installed = extensions.list_all(Workspace.open().ledger)
    return [extension.address for extension in installed if extension.address.startswith(incomplete)]


Address = Annotated[str, typer.Argument(metavar="ID", help="Its id, or project/id.", autocompletion=_complete_address)]
Source = Annotated[str, typer.Argument(metavar="PATH|URL", help="A folder, or a git URL with an optional #BRANCH.")]


@app.callback(invoke_without_command=True)
def list_extensions(context: typer.Context, as_json: Json = False) -> None:
    """List extensions: skills, servers, routines and plugins that travel together."""
    if context.invoked_subcommand:
        return
    entries = catalog.list_extensions(Workspace.open())
    if as_json:
        echo_json([asdict(entry) for entry in entries])
    elif not entries:
        echo("No extensions yet. Look at one with: apx extensions inspect PATH")
    else:
        rows = [
            (
                entry.address,
                entry.version,
                styled_state(entry.on, entry.unsandboxed),
                entry.fingerprint[:SHOWN_DIGITS],
                entry.name,
            )
            for entry in entries
        ]
        echo_table(("id", "version", "state", "fingerprint", "name"), rows)
        echo_lines([Styled(problem, "yellow")] for entry in entries for problem in entry.troubles)


@app.command("inspect")
def inspect_source(source: Source, as_json: Json = False) -> None:
    """Show what an extension would bring. Nothing is installed or run."""
    from apx.extensions.install import inspect

    package = inspect(source)
    if as_json:
        echo_json(package_as_json(package))
    else:
        echo_package(package.manifest.id, package, Styled("inspected", "dim"))


@app.command("install")
def install_extension(
    source: Source,
    moved: Annotated[
        bool, typer.Option("--moved", help="It is an installed one at a new source: keep its secrets and data.")
    ] = False,
) -> None:
    """Copy an extension in, off. Nothing of it is run."""
    from apx.extensions.install import install

    workspace = Workspace.open()
    previous_sources = {extension.key: extension.source for extension in extensions.list_all(workspace.ledger)}
    extension, package = install(workspace, source, moved=moved)
    echo_package(extension.address, package, styled_state(extension.is_on))
    previous = previous_sources.get(extension.key, extension.source)
    if previous != extension.source:
        echo(Styled(f"note: it replaces the one from {previous}.", "yellow"))
    echo_next_steps(workspace, extension)


@app.command("reread")
def reread_extension(
    address: Address, on: Annotated[bool, typer.Option("--on", help="Turn it on too, approving what is read.")] = False
) -> None:
    """Install it again from where it came from."""
    from apx.extensions import approval
    from apx.extensions.install import reread

    workspace = Workspace.open()
    extension, package = reread(workspace, catalog.find(workspace, address))
    if on:
        reviewed = approval.review(workspace, extension)
        try:
            approval.turn_on(workspace, reviewed, package.fingerprint)
        finally:
            # These files now count as shown, so they are shown even if it stays off.
            echo_package(extension.address, package, styled_state(catalog.find(workspace, extension.address).is_on))
        echo_effects(workspace, reviewed)
    else:
        echo_package(extension.address, package, styled_state(extension.is_on))
        echo_next_steps(workspace, extension)


@app.command()
def on(
    address: Address,
    fingerprint: Annotated[str | None, typer.Option(metavar="HEX", help="Approve only these files.")] = None,
    unsandboxed: Annotated[
        bool, typer.Option("--unsandboxed", help="Let its servers do anything that you can.")
    ] = False,
) -> None:
    """Turn it on, approving exactly the files that it has."""
    from apx.extensions import approval

    workspace = Workspace.open()
    reviewed = approval.review(workspace, catalog.find(workspace, address))
    if reviewed.unseen and fingerprint is None:
        echo_package(reviewed.extension.address, reviewed.package, styled_state(reviewed.extension.is_on))
        echo_changes(
            "Since you last saw it:" if reviewed.extension.shown else "You have not seen it yet:", reviewed.unseen
        )
        if sys.stdin.isatty():
            typer.confirm("Approve these files?", abort=True)
            fingerprint = reviewed.package.fingerprint
    approval.turn_on(workspace, reviewed, fingerprint, unsandboxed=unsandboxed)
    echo(f"{reviewed.extension.address} is on, as {reviewed.package.fingerprint[:SHOWN_DIGITS]}.")
    if unsandboxed:
        echo(Styled("Its servers have no sandbox: they can do anything that you can.", "yellow"))
    echo_effects(workspace, reviewed)


@app.command()
def off(address: Address) -> None:
    """Turn it off. Its secrets and data stay."""
    from apx.extensions import approval

    workspace = Workspace.open()
    extension = catalog.find(workspace, address)
    approval.turn_off(workspace, extension)
    echo(f"{extension.address} is off.")


@app.command()
def rm(address: Address) -> None:
    """Remove it, with its secrets and data. It names the routines that need it."""
    from apx.extensions import dependents
    from apx.extensions.install import remove

    workspace = Workspace.open()
    extension = catalog.find(workspace, address, removed_too=True)
    needing = dependents.routines_needing(workspace, extension)
    remove(workspace, extension)
    echo(dependents.describe_removal(extension, needing))


@app.command()
def show(address: Address, as_json: Json = False) -> None:
    """Show what it brings, and what has changed since you approved it."""
    from apx.extensions import approval

    workspace = Workspace.open()
    reviewed = approval.review(workspace, catalog.find(workspace, address))
    entry = catalog.status_of(workspace, reviewed.extension)
    if as_json:
        changes = asdict(reviewed.unapproved) if reviewed.unapproved else None
        more = {"approved": reviewed.extension.approved, "changes": changes, "folder": str(reviewed.package.folder)}
        echo_json(asdict(entry) | package_as_json(reviewed.package) | more)
        return
    echo_package(entry.address, reviewed.package, styled_state(entry.on, entry.unsandboxed))
    echo(f"source: {entry.source}\ncopy: {reviewed.package.folder}")
    echo_lines([Styled(problem, "yellow")] for problem in entry.troubles)
    if reviewed.unapproved:
        echo_changes("Since you approved it:", reviewed.unapproved)
    echo_next_steps(workspace, reviewed.extension)


@app.command()
def logs(address: Address, as_json: Json = False) -> None:
    """Show the end of what its servers and its plugin have printed."""
    from apx.extensions.logs import logs_of

    workspace = Workspace.open()
    found = logs_of(workspace, catalog.find(workspace, address))
    if as_json:
        echo_json(found)
    elif not found:
        echo("It has printed nothing yet.")
    else:
        for name, text in found.items():
            echo(Styled(f"{name}:", "bold"))
            echo(text.rstrip())


@app.command()
def secret(
    address: Address,
    name: Annotated[str, typer.Argument(help="A secret that it declares.")],
    clear: Annotated[bool, typer.Option("--clear", help="Delete the value.")] = False,
) -> None:
    """Set one of its secrets, from stdin or a hidden prompt."""
    from apx.extensions import secrets

    workspace = Workspace.open()
    extension = catalog.find(workspace, address)
    if clear:
        was_on = secrets.clear_secret(workspace, extension, name)
        if was_on:
            echo(f"Cleared {name}. {extension.address} needs it, and is now off.")
        else:
            echo(f"Cleared {name}.")
    else:
        value = read_secret(f"Value of {secrets.declared_secret(extension, name).name}")
        for warning in secrets.set_secret(workspace, extension, name, value):
            echo_err(warning)
        echo(f"Set {name} for {extension.address}.")


@app.command("add-routine")
def add_routine(
    address: Address,
    name: Annotated[list[str], typer.Argument(metavar="NAME", help="One of its routines.")],
    project: ProjectName = None,
    anchor: Annotated[bool, typer.Option("--anchor", help="Its notices always arrive.")] = False,
    called: Annotated[str | None, typer.Option("--as", metavar="NAME", help="Give the routine another name.")] = None,
) -> None:
    """Write one of its routines as an ordinary routine file, off."""
    from apx.extensions import templates
    from apx.reconcile import edit_routines
    from apx.reconcile.record import Via

    workspace = Workspace.open()
    extension = catalog.find(workspace, address)
    keys = templates.routine_keys(extension, " ".join(name), anchor=anchor, called=called)
    target = templates.project_for(workspace, extension, project)
    routine = edit_routines.add_routine(
        workspace, target, edit_routines.routine_id_for(str(keys["name"])), keys, via=Via.COMMAND
    )
    echo(f"Wrote {target.folder / routine.file}, off.\nTurn it on with: apx routines on {routine.address}")
    if not extension.is_on:
        echo_err(f"It needs the extension, which is off: apx extensions on {extension.address}")
