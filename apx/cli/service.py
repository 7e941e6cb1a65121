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


@app.command("install")
def install_service(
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
    from apx.service.install import install

    if host is not None:
        host = parse_host(host)
    workspace = Workspace.open()
    _announce_wait(workspace)
    _echo_status(install(workspace, host, port))


@app.command("uninstall")
def uninstall_service() -> None:
    """Stop and remove it. Your routines, config and history stay."""
    from apx.service.install import uninstall

    home = Home.locate()
    _announce_wait(Workspace(home))
    file = uninstall(home)
    if file:
        echo(f"Stopped the service, and removed {file}")
    else:
        echo("No service is installed for this home.")


@app.command()
def status(as_json: Json = False) -> None:
    """Show whether it is installed and running, and where its log is."""
    from apx.service.install import service_status

    workspace = Workspace.open()
    found = service_status(workspace)
    if not as_json:
        _echo_status(found)
        return
    definition = found.definition
    echo_json(
        {
            "name": found.name,
            "installed": bool(definition),
            "state": found.state,
            "serving": workspace.is_served,
            "file": str(found.file),
            "logs": found.logs,
            "host": definition.host if definition else None,
            "port": definition.port if definition else None,
            "path": definition.env.get("PATH") if definition else None,
            "cautions": found.cautions,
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


def _echo_status(found: "ServiceStatus") -> None:
    if not found.definition:
        echo("No service is installed for this home. Install one with `apx service install`.")
        return
    hint = " Start it with `apx service install`." if found.state == "stopped" else ""
    echo(
        f"{found.name} is ",
        Styled(found.state, _STYLES.get(found.state, "yellow")),
        f".{hint}",
    )
    echo(f"  file: {found.file}\n  log:  {found.logs}")
    for caution in found.cautions:
        echo_err(Styled(caution, "yellow"))
