"""Opening the owner's browser on the panel."""

import os
import sys
import time
import webbrowser

from apx.panel.passes import Passes


def show(url: str) -> bool:
    """Open the panel in a browser. Return False if there is none, or only one that runs in a terminal."""
    has_display = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    if sys.platform != "darwin" and not has_display:
        return False
    prefix, _, token = url.rpartition("=")
    return webbrowser.open(f"{prefix}={Passes(token).ticket(time.time())}")
