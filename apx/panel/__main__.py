"""The panel's process. It is given the listening socket and one to the daemon, and exits when its stdin closes."""

import gc
import logging
import os
import pickle
import socket
import sys
import threading
from logging.handlers import QueueHandler
from typing import Any


class _Daemon:
    """The connection to the daemon, which knows the last good config, and keeps the log."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._answers = connection, connection.makefile("rb")
        self._lock = threading.Lock()

    def receive(self) -> Any:
        return pickle.load(self._answers)

    def config(self) -> Any:
        with self._lock:
            self._connection.sendall(pickle.dumps("config"))
            return self.receive()

    def put_nowait(self, record: logging.LogRecord) -> None:
        with self._lock:
            self._connection.sendall(pickle.dumps(record))


def main() -> None:
    listener, connection = (socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[1:])
    listener.set_inheritable(False)
    connection.set_inheritable(False)
    closing = threading.Event()
    threading.Thread(target=_wait_for_daemon, args=[closing], daemon=True).start()
    # Imports make many objects and no garbage, and a visitor is waiting.
    gc.disable()
    from apx.panel import server
    from apx.panel.state import PanelState

    gc.freeze()
    gc.enable()
    daemon = _Daemon(connection)
    home, host = daemon.receive()
    logger = logging.getLogger("apx")
    # The handler only ever calls `put_nowait`.
    logger.addHandler(QueueHandler(daemon))  # type: ignore[arg-type]
    logger.setLevel(logging.INFO)
    server.serve(PanelState(home, host, daemon.config, closing), listener)


def _wait_for_daemon(closing: threading.Event) -> None:
    os.read(0, 1)
    closing.set()


if __name__ == "__main__":
    main()
