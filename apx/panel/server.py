"""The web server, on an event loop of its own."""

import socket
import sys

import uvicorn

from apx.panel.app import build
from apx.panel.state import PanelState
from apx.system.threads import in_thread

# How long the daemon's thread may wait for a page's thread to release the GIL. It waits again after each system call.
_SWITCH_INTERVAL = 0.0002


def serve(site: PanelState, listener: socket.socket) -> None:
    """Serve requests until the panel is told to close."""

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            """Sleep until the panel closes. uvicorn's own main loop wakes ten times a second."""
            await in_thread(site.closing.wait)

    sys.setswitchinterval(_SWITCH_INTERVAL)
    config = uvicorn.Config(
        build(site),
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    Server(config).run([listener])
