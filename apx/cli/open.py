"""`apx open`."""

from typing import Annotated

import typer

from apx.cli.options import new_app
from apx.cli.output import say
from apx.panel import address
from apx.system.home import Home

app = new_app()


@app.command("open")
def open_panel(
    only_print: Annotated[bool, typer.Option("--print", help="Print its address, and open nothing.")] = False,
) -> None:
    """Open the panel in your browser, signed in."""
    from apx.panel.browser import show

    url = address.find(Home.open())
    if only_print:
        say(url)
    elif show(url):
        say(f"Opened the panel. If no browser came up, go to {url}")
    else:
        say(url)
