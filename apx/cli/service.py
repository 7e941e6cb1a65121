from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from apx.cli.common import Json, new_app
from apx.cli.output import Styled, echo, echo_err, echo_json
from apx.errors import ApxError
from apx.ledger import runs
from apx.panel.address import DEFAULT_HOST, DEFAULT_PORT, parse_host
from apx.system.home import Home
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.service.install import ServiceStatus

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
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help=f"The IP address that the panel listens on. Default: {DEFAULT_HOST}."),
    ] = None,
) -> None:
    """Start it now and from now on, with this shell's PATH. Run it again after your PATH or apx has changed."""
    from apx.service import install as service_install

    if host is not None:
        host = parse_host(host)
    workspace = Workspace.open()
    _announce_wait(workspace)
    _echo_status(service_install.install(workspace, host, port))


@app.command()
def uninstall() -> None:
    """Stop and remove it. Your routines, config and history stay."""
    from apx.service import install as service_install

    home = Home.locate()
    _announce_wait(Workspace(home))
    file = service_install.uninstall(home)
    if file:
        echo(f"Stopped the service, and removed {file}")
    else:
        echo("No service is installed for this home.")


@app.command()
def status(as_json: Json = False) -> None:
    """Show whether it is installed and running, and where its log is."""
    from apx.service import install as service_install

    workspace = Workspace.open()
    service_status = service_install.service_status(workspace)
    if not as_json:
        _echo_status(service_status)
        return
    definition = service_status.definition
    echo_json(
        {
            "name": service_status.name,
            "installed": bool(definition),
            "state": service_status.state,
            "serving": workspace.is_served,
            "file": str(service_status.file),
            "logs": service_status.logs,
            "host": definition.host if definition else None,
            "port": definition.port if definition else None,
            "path": definition.env.get("PATH") if definition else None,
            "cautions": service_status.cautions,
        }
    )


def _announce_wait(workspace: Workspace) -> None:
    """Name the runs that the service will let finish before it stops."""
    if not workspace.is_served:
        return
    # A ledger that an older apx has open cannot be read.
    with suppress(ApxError):
        for run in runs.running(workspace.ledger):
            echo_err(
                f"apx lets {run.project}/{run.routine} finish before it stops. To end it: apx runs cancel {run.id}"
            )


def _echo_status(service_status: "ServiceStatus") -> None:
    if not service_status.definition:
        echo("No service is installed for this home. Install one with `apx service install`.")
        return
    hint = " Start it with `apx service install`." if service_status.state == "stopped" else ""
    echo(
        f"{service_status.name} is ",
        Styled(service_status.state, _STYLES.get(service_status.state, "yellow")),
        f".{hint}",
    )
    echo(f"  file: {service_status.file}\n  log:  {service_status.logs}")
    for caution in service_status.cautions:
        echo_err(Styled(caution, "yellow"))
