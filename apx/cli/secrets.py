from typing import Annotated

import typer

from apx.cli.options import Json, new_app, read_secret
from apx.cli.output import complain, say, say_json
from apx.system.secrets import SHORTEST_MASKED
from apx.workspace import Workspace

app = new_app()

Name = Annotated[str, typer.Argument(help="Files refer to it as secret://NAME.")]


@app.callback(invoke_without_command=True)
def list_secrets(context: typer.Context, as_json: Json = False) -> None:
    """List the names of secrets, or set or remove one. Values are never shown."""
    if context.invoked_subcommand:
        return
    names = Workspace.open().secrets.names()
    if as_json:
        say_json([{"name": name} for name in names])
    elif names:
        say("\n".join(names))
    else:
        say("No secrets yet. Store one with `apx secrets set NAME`.")


@app.command("set")
def store(name: Name) -> None:
    """Store a value, from stdin or a hidden prompt."""
    workspace = Workspace.open()
    name = name.removeprefix("secret://")
    value = read_secret(f"Value of {name}")
    workspace.secrets.set(name, value)
    workspace.nudge()
    say(f"Stored. Refer to it as secret://{name}")
    if len(value) < SHORTEST_MASKED:
        complain(f"A value of fewer than {SHORTEST_MASKED} characters cannot be masked in output.")


@app.command()
def rm(name: Name) -> None:
    """Delete a secret."""
    Workspace.open().secrets.remove(name)
    say(f"Removed {name}.")
