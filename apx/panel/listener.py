"""The panel's port. The web server is loaded by the first connection, so a daemon that has none stays small."""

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
    home: Home, host: str, port: int, config: Callable[[], Config], is_healthy: Callable[[], bool]
) -> Iterator[str]:
    """Listen on the panel's port, and yield its address with the sign-in token.

    Enter it from the daemon's event loop. `config` and `is_healthy` are called from the panel's own threads.
    """
    loop = asyncio.get_running_loop()
    site = PanelState(home, host, config, is_healthy)
    with _bind(host, port) as listener:
        if not address.is_loopback(host):
            log.warning("The panel listens on %s without TLS. Keep it behind a proxy, or on a private network.", host)
        # Connections inherit this. Without it, a body waits 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=_serve, args=(site, listener), name="panel", daemon=True)

        def start_server() -> None:
            loop.remove_reader(listener)
            thread.start()

        loop.add_reader(listener, start_server)
        try:
            yield address.publish(home, host, listener.getsockname()[1])
        finally:
            site.closing.set()
            if thread.ident:
                thread.join(_SHUTDOWN_TIMEOUT)
            else:
                loop.remove_reader(listener)


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
            raise ApxError(f"The panel cannot listen on {host}: this machine has no such address.") from None
        raise ApxError(
            f"The panel cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}. "
            "Choose another with `apx serve --port N`; 0 picks a free one."
        ) from None


def _serve(site: PanelState, listener: socket.socket) -> None:
    from apx.panel import server

    server.serve(site, listener)
