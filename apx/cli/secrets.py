from typing import Annotated

import typer

from apx.cli.common import Json, new_app, read_secret
from apx.cli.output import echo, echo_err, echo_json
from apx.workspace import Workspace

app = new_app()


def _without_scheme(name: str) -> str:
    return name.removeprefix("secret://")


Name = Annotated[str, typer.Argument(help="Files refer to it as secret://NAME.", callback=_without_scheme)]


@app.callback(invoke_without_command=True)
def list_secrets(context: typer.Context, as_json: Json = False) -> None:
    """List the names of secrets, or set or remove one. Values are never shown."""
    if context.invoked_subcommand:
        return
    names = Workspace.open().secrets.names()
    if as_json:
        echo_json([{"name": name} for name in names])
    elif names:
        echo("\n".join(names))
    else:
        echo("No secrets yet. Store one with `apx secrets set NAME`.")


@app.command("set")
def store(name: Name) -> None:
    """Store a value, from stdin or a hidden prompt."""
    from apx.reconcile.new_secret import store_secret

    workspace = Workspace.open()
    warnings = store_secret(workspace, name, read_secret(f"Value of {name}"))
    echo(f"Stored. Refer to it as secret://{name}")
    for warning in warnings:
        echo_err(warning)


@app.command()
def rm(name: Name) -> None:
    """Delete a secret."""
    Workspace.open().secrets.remove(name)
    echo(f"Removed {name}.")
