from typing import TYPE_CHECKING, Annotated

import typer

from apx.cli.options import Json, new_app
from apx.cli.output import Styled, complain, say, say_json
from apx.panel.address import DEFAULT_PORT
from apx.system.home import Home
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.upkeep.service.lifecycle import Standing

app = new_app()

_STYLES = {"running": "green", "failing": "red"}


@app.callback(invoke_without_command=True)
def service(context: typer.Context, as_json: Json = False) -> None:
    """Keep `apx serve` running, with systemd or launchd."""
    if not context.invoked_subcommand:
        status(as_json)


@app.command()
def install(
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help=f"The panel's port. Default: {DEFAULT_PORT}, or the next for another home."
        ),
    ] = None,
) -> None:
    """Start it now and from now on, with this shell's PATH. Run it again after your PATH or apx has changed."""
    from apx.upkeep.service import lifecycle

    _show(lifecycle.install(Workspace.open(), port))


@app.command()
def uninstall() -> None:
    """Stop and remove it. Your routines, config and history stay."""
    from apx.upkeep.service import lifecycle

    file = lifecycle.uninstall(Home.locate())
    say(f"Stopped the service, and removed {file}" if file else "No service is installed for this home.")


@app.command()
def status(as_json: Json = False) -> None:
    """Show whether it is installed and running, and where its log is."""
    from apx.upkeep.service import lifecycle

    workspace = Workspace.open()
    standing = lifecycle.standing(workspace)
    if not as_json:
        _show(standing)
        return
    definition = standing.definition
    say_json(
        {
            "name": standing.name,
            "installed": bool(definition),
            "state": standing.state,
            "serving": workspace.is_served,
            "file": str(standing.file),
            "logs": standing.logs,
            "port": definition and definition.port,
            "path": definition and definition.env.get("PATH"),
            "cautions": standing.cautions,
        }
    )


def _show(standing: "Standing") -> None:
    if not standing.definition:
        say("No service is installed for this home. Install one with `apx service install`.")
        return
    hint = " Start it with `apx service install`." if standing.state == "stopped" else ""
    say(f"{standing.name} is ", Styled(standing.state, _STYLES.get(standing.state, "yellow")), f".{hint}")
    say(f"  file: {standing.file}\n  log:  {standing.logs}")
    for caution in standing.cautions:
        complain(Styled(caution, "yellow"))
