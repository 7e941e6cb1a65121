"""Listening on the panel's port."""

import asyncio
import contextlib
import errno
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable

from apx.errors import ApxError
from apx.panel import address
from apx.panel.dispatch import Dispatcher
from apx.panel.state import PanelState
from apx.spec.config import Config
from apx.system.home import Home

log = logging.getLogger(__name__)

_BACKLOG = 512


@contextlib.asynccontextmanager
async def listening(
    home: Home, host: str, port: int, config: Callable[[], Config], is_healthy: Callable[[], bool]
) -> AsyncIterator[str]:
    """Listen on the panel's port, and yield its address with the sign-in token. `config` is also called in threads."""
    dispatcher = Dispatcher(PanelState(home, host, config), is_healthy)
    listener = _bind(host, port)
    server = await asyncio.start_server(dispatcher.accept, sock=listener, backlog=_BACKLOG)
    if not address.is_loopback(host):
        log.warning("The panel listens on %s without TLS. Keep it behind a proxy, or on a private network.", host)
    try:
        yield address.publish(home, host, listener.getsockname()[1])
    finally:
        server.close()
        await dispatcher.close()


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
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
