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

    _echo_status(lifecycle.install(Workspace.open(), port))


@app.command()
def uninstall() -> None:
    """Stop and remove it. Your routines, config and history stay."""
    from apx.upkeep.service import lifecycle

    file = lifecycle.uninstall(Home.locate())
    if file:
        say(f"Stopped the service, and removed {file}")
    else:
        say("No service is installed for this home.")


@app.command()
def status(as_json: Json = False) -> None:
    """Show whether it is installed and running, and where its log is."""
    from apx.upkeep.service import lifecycle

    workspace = Workspace.open()
    service_status = lifecycle.standing(workspace)
    if not as_json:
        _echo_status(service_status)
        return
    definition = service_status.definition
    say_json(
        {
            "name": service_status.name,
            "installed": bool(definition),
            "state": service_status.state,
            "serving": workspace.is_served,
            "file": str(service_status.file),
            "logs": service_status.logs,
            "port": definition.port if definition else None,
            "path": definition.env.get("PATH") if definition else None,
            "cautions": service_status.cautions,
        }
    )


def _echo_status(service_status: "Standing") -> None:
    if not service_status.definition:
        say("No service is installed for this home. Install one with `apx service install`.")
        return
    hint = " Start it with `apx service install`." if service_status.state == "stopped" else ""
    say(
        f"{service_status.name} is ",
        Styled(service_status.state, _STYLES.get(service_status.state, "yellow")),
        f".{hint}",
    )
    say(f"  file: {service_status.file}\n  log:  {service_status.logs}")
    for caution in service_status.cautions:
        complain(Styled(caution, "yellow"))
