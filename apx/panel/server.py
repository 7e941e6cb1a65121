"""The web server of the panel's process."""

import socket

import uvicorn

from apx.panel import app
from apx.panel.state import PanelState
from apx.system.threads import in_thread


def serve(site: PanelState, listener: socket.socket) -> None:
    """Serve the pages until the panel is told to close."""

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            """Sleep until the panel closes. uvicorn's own main loop wakes ten times a second."""
            await in_thread(site.closing.wait)

        def handle_exit(self, sig: int, frame: object) -> None:
            site.closing.set()

    config = uvicorn.Config(
        app.build(site),
        interface="asgi3",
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
