"""`apx open`."""

import os
import sys
import time
from typing import Annotated

import typer

from apx.cli.common import new_app
from apx.cli.output import echo_link
from apx.panel import address
from apx.workspace import Workspace

app = new_app()


@app.command("open")
def open_panel(
    only_print: Annotated[bool, typer.Option("--print", help="Print its address, and open nothing.")] = False,
    local: Annotated[bool, typer.Option("--local", help="Use the address it listens on, not `panel_url`.")] = False,
) -> None:
    """Open the panel in your browser, signed in."""
    workspace = Workspace.open()
    origin = address.find(workspace.home)
    if not local and not workspace.config_error():
        origin = workspace.config.panel_url or origin
    url = address.sign_in_address(workspace.home, origin)
    if not only_print and _open_in_browser(origin, address.ensure_token(workspace.home)):
        echo_link("Opened the panel. If no browser came up, go to ", url)
    else:
        echo_link("", url)


def _open_in_browser(origin: str, token: str) -> bool:
    """Open the panel in a browser. Return False if there is none, or only one that runs in a terminal."""
    import webbrowser

    from apx.panel.tokens import DerivedTokens

    has_display = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    if sys.platform != "darwin" and not has_display:
        return False
    return webbrowser.open(f"{origin}/?token={DerivedTokens(token).login_token(time.time())}")
