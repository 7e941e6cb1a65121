"""The daemon's side of the panel's process, which takes the panel's memory with it when it exits."""

import contextlib
import logging
import pickle
import socket
import subprocess
import sys

from apx.panel.state import PanelState

# Longer than an open page goes between requests while it waits for a trial, since trials end with the process.
IDLE_TIMEOUT = 240.0
CALLED_BY_PROGRAM = 10
"""The exit code that says that a webhook or a monitor has called."""


def serve_until_idle(site: PanelState, listener: socket.socket, lifeline: int) -> int:
    """Serve from a child process until its pages have been left alone, or until the pipe `lifeline` is closed.

    Return its exit code: 0, `CALLED_BY_PROGRAM`, or any other if it has failed.
    """
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            descriptors = listener.fileno(), theirs.fileno()
            try:
                # Without -P, a file in the current folder could stand in for a module.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "apx.panel", *map(str, descriptors)],
                    stdin=lifeline,
                    pass_fds=descriptors,
                    # Ctrl-C must not close the panel while the daemon waits for its runs.
                    start_new_session=True,
                )
            except OSError:
                return 1
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            _answer(site, ours)
    return process.wait()


def _answer(site: PanelState, connection: socket.socket) -> None:
    """Log what the process logs, and answer its questions, until it exits. Both ends are apx's own, so they pickle."""
    connection.sendall(pickle.dumps((site.home, site.host, IDLE_TIMEOUT)))
    with connection.makefile("rb") as messages:
        while True:
            message = pickle.load(messages)
            if isinstance(message, logging.LogRecord):
                logging.getLogger(message.name).handle(message)
            elif message == "config":
                connection.sendall(pickle.dumps(site.config()))
            else:
                connection.sendall(pickle.dumps(site.is_healthy()))
