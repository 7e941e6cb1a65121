"""The daemon's side of the panel's process, which takes the panel's memory with it when it exits."""

import asyncio
import contextlib
import logging
import pickle
import socket
import subprocess
import sys
from collections.abc import Iterator

from apx.panel.address import DEFAULT_HOST
from apx.panel.state import PanelState
from apx.system.threads import in_thread

log = logging.getLogger(__name__)

# Longer than an open page goes between requests while it waits for a trial, since trials end with the process.
IDLE_TIMEOUT = 240.0


class PanelProcess:
    """Starts the process for a visitor if none is running, and stops it once it has been left alone."""

    def __init__(self, site: PanelState) -> None:
        self._site = site
        self._child: _Child | None = None
        self._visitors = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    @contextlib.contextmanager
    def visit(self) -> Iterator[tuple[str, int]]:
        """Keep the process for one request, and yield the address that it listens on."""
        if self._child is None or not self._child.is_serving:
            self._child = _Child(self._site)
        if self._idle_timer:
            self._idle_timer.cancel()
        self._visitors += 1
        try:
            yield self._child.address
        finally:
            self._visitors -= 1
            if not self._visitors:
                self._idle_timer = asyncio.get_running_loop().call_later(IDLE_TIMEOUT, self._child.stop)

    async def close(self) -> None:
        if self._child:
            self._child.stop()
            await self._child.task


class _Child:
    def __init__(self, site: PanelState) -> None:
        listener = socket.create_server((DEFAULT_HOST, 0))
        self.address = listener.getsockname()
        self.is_serving = True
        # However the daemon ends, the kernel closes its end, and the process sees that.
        self._lifeline, lifeline = socket.socketpair()
        self.task = asyncio.create_task(self._run(site, listener, lifeline))

    def stop(self) -> None:
        self.is_serving = False
        self._lifeline.close()

    async def _run(self, site: PanelState, listener: socket.socket, lifeline: socket.socket) -> None:
        with listener, lifeline:
            try:
                await in_thread(lambda: serve_pages(site, listener, lifeline))
            except OSError as error:
                log.error("The panel's process cannot start: %s", error)
            finally:
                self.stop()


def serve_pages(site: PanelState, listener: socket.socket, lifeline: socket.socket) -> None:
    """Serve the pages from a child process, until the other end of `lifeline` is closed."""
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            descriptors = listener.fileno(), theirs.fileno()
            # Without -P, a file in the current folder could stand in for a module.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "apx.panel", *map(str, descriptors)],
                stdin=lifeline.fileno(),
                pass_fds=descriptors,
                # Ctrl-C must not close the panel while the daemon waits for its runs.
                start_new_session=True,
            )
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            _answer(site, ours)
    if process.wait():
        log.error("The panel's process ended with code %d. The next visitor starts another.", process.returncode)


def _answer(site: PanelState, connection: socket.socket) -> None:
    """Log what the process logs, and send the config when it asks. Both ends are apx's own, so they pickle."""
    connection.sendall(pickle.dumps((site.home, site.host)))
    with connection.makefile("rb") as messages:
        while True:
            message = pickle.load(messages)
            if isinstance(message, logging.LogRecord):
                logging.getLogger(message.name).handle(message)
            else:
                connection.sendall(pickle.dumps(site.config()))
