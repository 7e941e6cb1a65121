"""`apx open`."""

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
    from apx.panel.tokens import open_in_browser

    workspace = Workspace.open()
    origin = address.find(workspace.home)
    if not local and not workspace.config_error():
        origin = workspace.config.panel_url or origin
    url = address.sign_in_address(workspace.home, origin)
    if not only_print and open_in_browser(url):
        echo_link("Opened the panel. If no browser came up, go to ", url)
    else:
        echo_link("", url)
