"""Opening the owner's browser on the panel."""

import os
import sys
import time
import webbrowser

from apx.panel.passes import Passes


def show(url: str) -> bool:
    """False where there is no browser to show it in. One that runs in a terminal would not do."""
    if sys.platform != "darwin" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        return False
    start, _, token = url.rpartition("=")
    return webbrowser.open(f"{start}={Passes(token).ticket(time.time())}")
