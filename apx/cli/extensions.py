"""`apx extensions`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from apx.cli.options import Json, ProjectName, new_app, read_secret
from apx.cli.output import Piece, Styled, complain, say, say_json, say_lines, say_table
from apx.extensions import catalog
from apx.extensions.tree import SHOWN_DIGITS
from apx.ledger import extensions
from apx.ledger.extensions import Installed
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.extensions.approval import Review
    from apx.extensions.changes import Changes
    from apx.extensions.package import Package

app = new_app()

_MOST_NAMED = 20


def _addresses(incomplete: str) -> list[str]:
    every = extensions.every(Workspace.open().ledger)
    return [extension.address for extension in every if extension.address.startswith(incomplete)]


Address = Annotated[str, typer.Argument(metavar="ID", help="Its id, or project/id.", autocompletion=_addresses)]
Source = Annotated[str, typer.Argument(metavar="PATH|URL", help="A folder, or a git URL with an optional #BRANCH.")]


@app.callback(invoke_without_command=True)
def list_extensions(context: typer.Context, as_json: Json = False) -> None:
    """List extensions: skills, servers, routines and plugins that travel together."""
    if context.invoked_subcommand:
        return
    entries = catalog.listing(Workspace.open())
    if as_json:
        say_json([asdict(entry) for entry in entries])
    elif not entries:
        say("No extensions yet. Look at one with: apx extensions inspect PATH")
    else:
        rows = [(e.address, e.version, _state(e.on), e.fingerprint[:SHOWN_DIGITS], e.name) for e in entries]
        say_table(("id", "version", "state", "fingerprint", "name"), rows)
        say_lines([Styled(trouble, "yellow")] for entry in entries for trouble in entry.troubles)


@app.command()
def inspect(source: Source, as_json: Json = False) -> None:
    """Show what an extension would bring. Nothing is installed or run."""
    from apx.extensions import installing

    package = installing.inspect(source)
    if as_json:
        say_json(_contents(package))
    else:
        _describe(package.manifest.id, package, Styled("inspected", "dim"))


@app.command()
def install(source: Source) -> None:
    """Copy an extension in, off. Nothing of it is run."""
    from apx.extensions import installing

    workspace = Workspace.open()
    before = {extension.key: extension.source for extension in extensions.every(workspace.ledger)}
    extension, package = installing.install(workspace, source)
    _describe(extension.address, package, _state(extension.is_on))
    if (old := before.get(extension.key, extension.source)) != extension.source:
        say(Styled(f"note: it replaces the one from {old}, and takes over its secrets and data.", "yellow"))
    _say_next_steps(workspace, extension)


@app.command()
def reread(
    address: Address, on: Annotated[bool, typer.Option("--on", help="Turn it on too, approving what is read.")] = False
) -> None:
    """Install it again from where it came from."""
    from apx.extensions import approval, installing

    workspace = Workspace.open()
    extension, package = installing.reread(workspace, catalog.find(workspace, address))
    if on:
        seen = approval.review(workspace, extension)
        try:
            approval.turn_on(workspace, seen, package.fingerprint)
        finally:
            # These files now count as shown, so they are shown even if it stays off.
            _describe(extension.address, package, _state(catalog.find(workspace, extension.address).is_on))
        _say_effects(workspace, seen)
    else:
        _describe(extension.address, package, _state(extension.is_on))
        _say_next_steps(workspace, extension)


@app.command()
def on(
    address: Address,
    fingerprint: Annotated[str | None, typer.Option(metavar="HEX", help="Approve only these files.")] = None,
) -> None:
    """Turn it on, approving exactly the files that it has."""
    from apx.extensions import approval

    workspace = Workspace.open()
    seen = approval.review(workspace, catalog.find(workspace, address))
    if seen.unseen and fingerprint is None:
        _describe(seen.extension.address, seen.package, _state(seen.extension.is_on))
        _say_changes("Since you last saw it:" if seen.extension.shown else "You have not seen it yet:", seen.unseen)
        if sys.stdin.isatty():
            typer.confirm("Approve these files?", abort=True)
            fingerprint = seen.package.fingerprint
    approval.turn_on(workspace, seen, fingerprint)
    say(f"{seen.extension.address} is on, as {seen.package.fingerprint[:SHOWN_DIGITS]}.")
    _say_effects(workspace, seen)


@app.command()
def off(address: Address) -> None:
    """Turn it off. Its secrets and data stay."""
    from apx.extensions import approval

    workspace = Workspace.open()
    extension = catalog.find(workspace, address)
    approval.turn_off(workspace, extension)
    say(f"{extension.address} is off.")


@app.command()
def rm(address: Address) -> None:
    """Remove it, with its secrets and data. Routines added from it stay."""
    from apx.extensions import installing

    workspace = Workspace.open()
    extension = catalog.find(workspace, address, removed_too=True)
    installing.remove(workspace, extension)
    say(f"Removed {extension.address}, with its secrets and data.")


@app.command()
def show(address: Address, as_json: Json = False) -> None:
    """Show what it brings, and what has changed since you approved it."""
    from apx.extensions import approval

    workspace = Workspace.open()
    seen = approval.review(workspace, catalog.find(workspace, address))
    entry = catalog.entry_of(workspace, seen.extension)
    if as_json:
        changes = asdict(seen.unapproved) if seen.unapproved else None
        more = {"approved": seen.extension.approved, "changes": changes, "folder": str(seen.package.folder)}
        say_json(asdict(entry) | _contents(seen.package) | more)
        return
    _describe(entry.address, seen.package, _state(entry.on))
    say(f"source: {entry.source}\ncopy: {seen.package.folder}")
    say_lines([Styled(trouble, "yellow")] for trouble in entry.troubles)
    if seen.unapproved:
        _say_changes("Since you approved it:", seen.unapproved)
    _say_next_steps(workspace, seen.extension)


@app.command()
def logs(address: Address, as_json: Json = False) -> None:
    """Show the end of what its servers and its plugin have printed."""
    from apx.extensions.logs import logs_of

    workspace = Workspace.open()
    found = logs_of(workspace, catalog.find(workspace, address))
    if as_json:
        say_json(found)
    elif not found:
        say("It has printed nothing yet.")
    else:
        say_lines(line for name, text in found.items() for line in ([Styled(f"{name}:", "bold")], [text.rstrip()]))


@app.command()
def secret(
    address: Address,
    name: Annotated[str, typer.Argument(help="A secret that it declares.")],
    clear: Annotated[bool, typer.Option("--clear", help="Delete the value.")] = False,
) -> None:
    """Set one of its secrets, from stdin or a hidden prompt."""
    from apx.extensions import keys

    workspace = Workspace.open()
    extension = catalog.find(workspace, address)
    if clear:
        was_on = keys.clear_key(workspace, extension, name)
        say(f"Cleared {name}.{f' {extension.address} needs it, and is now off.' if was_on else ''}")
    else:
        keys.set_key(workspace, extension, name, read_secret(f"Value of {keys.declared(extension, name).name}"))
        say(f"Set {name} for {extension.address}.")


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
    from apx.reconcile import edits
    from apx.reconcile.recording import Via

    workspace = Workspace.open()
    extension = catalog.find(workspace, address)
    keys = templates.keys_of(extension, " ".join(name), anchor=anchor, called=called)
    target = templates.project_for(workspace, extension, project)
    routine = edits.add_routine(workspace, target, edits.id_for(str(keys["name"])), keys, via=Via.COMMAND)
    say(f"Wrote {target.folder / routine.file}, off.\nTurn it on with: apx routines on {routine.address}")
    if not extension.is_on:
        complain(f"It needs the extension, which is off: apx extensions on {extension.address}")


def _state(is_on: bool) -> Piece:
    return Styled("on", "green") if is_on else "off"


def _describe(address: str, package: "Package", state: Piece) -> None:
    from apx.extensions.details import details

    manifest = package.manifest
    title = f"  {manifest.name} v{manifest.version.removeprefix('v')}  · "
    say(Styled(address, "bold"), title, state, f"  · {package.fingerprint[:SHOWN_DIGITS]}")
    say_lines([line] for line in (" ".join(manifest.description.split()), *details(package)) if line)


def _contents(package: "Package") -> dict[str, object]:
    from apx.extensions.details import details

    more = {"fingerprint": package.fingerprint, "skills": package.skills, "files": len(package.files)}
    return package.manifest.model_dump(mode="json") | more | {"details": details(package)}


def _say_changes(heading: str, changes: "Changes") -> None:
    say_lines([[f"\n{heading}"], *([f"  {line}"] for line in changes.lines())])


def _say_next_steps(workspace: Workspace, extension: Installed) -> None:
    if not extension.is_on:
        unset = catalog.entry_of(workspace, extension).unset_secrets
        steps = [f"Set its secret with: apx extensions secret {extension.address} {name}" for name in unset]
        say_lines([line] for line in ("", *steps, f"Turn it on with: apx extensions on {extension.address}"))


def _say_effects(workspace: Workspace, seen: "Review") -> None:
    from apx.extensions import approval

    manifest = seen.package.manifest
    if gaining := approval.gaining_servers(workspace, seen.extension, manifest):
        more = f" and {len(gaining) - _MOST_NAMED:,} more" if len(gaining) > _MOST_NAMED else ""
        say(f"These routines gain its servers: {', '.join(gaining[:_MOST_NAMED])}{more}")
    elif manifest.mcp:
        say("No routine gains its servers yet.")
    if manifest.plugin and manifest.plugin.observe and not workspace.is_served:
        complain("Its plugin gets events while `apx serve` runs, and none is running.")
