"""The panel's port, and where its web server runs.

A connection starts the server in a process that exits when it is idle, so the daemon stays small. Webhooks and monitors
would keep starting that process, and wait for it: once one has called, the daemon answers them itself for good. It
relays requests for pages to the process, which from then on listens on a loopback port of its own.
"""

import asyncio
import contextlib
import errno
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator

from apx.errors import ApxError
from apx.panel import address
from apx.panel.state import PanelState
from apx.spec.config import Config
from apx.system.home import Home

log = logging.getLogger(__name__)

_BACKLOG = 512
_SHUTDOWN_TIMEOUT = 3.0


@contextlib.contextmanager
def listening(
    home: Home,
    host: str,
    port: int,
    config: Callable[[], Config],
    is_healthy: Callable[[], bool],
    *,
    resident: bool = False,
) -> Iterator[str]:
    """Listen on the panel's port, and yield its address with the sign-in token.

    Enter it from the daemon's event loop. `config` and `is_healthy` are called from the panel's own threads.
    A `resident` server runs in this process from the start.
    """
    site = PanelState(home, host, config, is_healthy)
    with _bind(host, port) as listener:
        if not address.is_loopback(host):
            log.warning("The panel listens on %s without TLS. Keep it behind a proxy, or on a private network.", host)
        on_demand = _OnDemand(site, listener, resident)
        try:
            yield address.publish(home, host, listener.getsockname()[1])
        finally:
            on_demand.close()


class _OnDemand:
    """Starts the web server whenever a connection is waiting and none is running."""

    def __init__(self, site: PanelState, listener: socket.socket, resident: bool) -> None:
        self._site, self._listener, self._resident = site, listener, resident
        self._loop = asyncio.get_running_loop()
        self._thread: threading.Thread | None = None
        self._programs_thread: threading.Thread | None = None
        # However the daemon ends, the kernel closes this pipe, and the panel's process sees that.
        self._lifeline, self._lifeline_writer = os.pipe()
        self._wait_for_connection()

    def close(self) -> None:
        self._loop.remove_reader(self._listener)
        self._site.closing.set()
        os.close(self._lifeline_writer)
        if self._thread:
            self._thread.join(_SHUTDOWN_TIMEOUT)
        if self._programs_thread:
            self._programs_thread.join(_SHUTDOWN_TIMEOUT)
            self._listener.close()
        os.close(self._lifeline)

    def _wait_for_connection(self) -> None:
        if not self._site.closing.is_set():
            self._loop.add_reader(self._listener, self._start)

    def _start(self) -> None:
        self._loop.remove_reader(self._listener)
        self._thread = threading.Thread(target=self._serve, name="panel", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        from apx.panel.process import CALLED_BY_PROGRAM, serve_until_idle

        exit_code = None
        if not self._resident:
            exit_code = serve_until_idle(self._site, self._listener, self._lifeline)
        if self._site.closing.is_set():
            return
        if exit_code == CALLED_BY_PROGRAM and not self._programs_thread:
            self._serve_programs()
        elif exit_code in (0, CALLED_BY_PROGRAM):
            self._loop.call_soon_threadsafe(self._wait_for_connection)
        else:
            from apx.panel import app, server

            server.serve(self._site, self._listener, app.build(self._site))

    def _serve_programs(self) -> None:
        """Take over the panel's port in this thread, and give the process another."""
        from apx.panel import server
        from apx.panel.relay import Relay

        public, self._listener = self._listener, _bind(address.DEFAULT_HOST, 0)
        self._programs_thread = threading.current_thread()
        self._loop.call_soon_threadsafe(self._wait_for_connection)
        server.serve(self._site, public, Relay(*self._listener.getsockname()))


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
            raise ApxError(f"The panel cannot listen on {host}: this machine has no such address.") from None
        raise ApxError(
            f"The panel cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}. "
            "Choose another with `apx serve --port N`; 0 picks a free one."
        ) from None
    # Connections inherit this. Without it, a body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
