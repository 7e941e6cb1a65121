"""The web server, on an event loop of its own."""

import asyncio
import socket
import sys

import uvicorn
from starlette.types import ASGIApp

from apx.panel import programs
from apx.panel.state import PanelState
from apx.panel.visits import Visits
from apx.system.threads import in_thread

# How long the daemon's thread may wait for a page's thread to release the GIL. It waits again after each system call.
_SWITCH_INTERVAL = 0.0002
# A connection that has just been accepted gets this long to send its request.
_LAST_CALL = 0.5


def serve(site: PanelState, listener: socket.socket, pages: ASGIApp, idle_timeout: float | None = None) -> Visits:
    """Serve requests until the panel is told to close, or until its pages have been idle for `idle_timeout`."""
    visits = Visits(programs.build(site, pages))

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            """Sleep until the panel closes. uvicorn's own main loop wakes ten times a second."""
            endings: list[asyncio.Task[object]] = [asyncio.create_task(in_thread(site.closing.wait))]
            if idle_timeout is not None:
                endings.append(asyncio.create_task(self._stop_when_idle(idle_timeout)))
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)

        async def _stop_when_idle(self, timeout: float) -> None:
            """Leave later connections in the port's queue, for the next server."""
            await visits.wait_until_idle(timeout)
            for server in self.servers:
                server.close()
            await asyncio.sleep(_LAST_CALL)
            site.closing.set()

        def handle_exit(self, sig: int, frame: object) -> None:
            site.closing.set()

    sys.setswitchinterval(_SWITCH_INTERVAL)
    config = uvicorn.Config(
        visits,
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
    return visits
