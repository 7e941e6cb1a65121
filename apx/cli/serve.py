import sys
from functools import partial
from typing import Annotated

import typer

from apx.cli.common import new_app
from apx.cli.output import echo, echo_link
from apx.panel.address import DEFAULT_HOST, DEFAULT_PORT, parse_host
from apx.system.home import Home
from apx.workspace import Workspace

app = new_app()


@app.command("serve")
def start_serving(
    once: Annotated[bool, typer.Option("--once", help="Reconcile, run what is due, deliver, and exit.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The panel's port; 0 picks a free one.")] = DEFAULT_PORT,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The IP address that the panel listens on.")
    ] = DEFAULT_HOST,
) -> None:
    """Watch the files, run what is due, deliver notices and show the panel."""
    import asyncio

    from apx.cli.daemon_log import log_to_stderr

    host = parse_host(host)
    home = Home.open()
    # cron mails whatever a pass prints.
    is_quiet = once and not sys.stderr.isatty()
    log_to_stderr(is_quiet=is_quiet)
    if not once:
        from apx.daemon.serve import serve

        asyncio.run(serve(home, host, port, partial(_announce, home)))
        return
    workspace = Workspace(home)
    if not workspace.is_served:
        from apx.daemon.once import serve_once

        asyncio.run(serve_once(workspace))
    elif not is_quiet:
        echo("`apx serve` is running, and does all this already.")


def _announce(home: Home, sign_in_address: str) -> None:
    """Say where the panel is. Only a terminal gets its token, which a log would keep for others to read."""
    if sys.stdout.isatty():
        echo_link(f"Serving {home.root}. The panel is at ", sign_in_address)
    else:
        echo_link(f"Serving {home.root}. Sign in with `apx open`. The panel is at ", sign_in_address.partition("?")[0])
