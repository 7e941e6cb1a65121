"""Starting the worker process on demand, sending it requests, and stopping it when it is idle."""

import asyncio
import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from typing import Any

from apx.agents.worker.protocol import Request, ResponseT, WorkerLostError, receive, send
from apx.errors import ApxError
from apx.system.environment import allowed_environment
from apx.system.process import signal_group
from apx.system.text import one_line
from apx.system.threads import in_thread
from apx.workspace import Workspace

IDLE_TIMEOUT = 30.0
_EXIT_TIMEOUT = 5.0
_PASSED_ON = ("PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "CLAUDE_CONFIG_DIR")


class WorkerPool:
    """Shares one worker process among runs, and starts it only when a run needs it."""

    def __init__(self, workspace: Workspace, idle: float = IDLE_TIMEOUT) -> None:
        self._workspace = workspace
        self._idle_timeout = idle
        self._connection: WorkerConnection | None = None
        self._listeners: set[asyncio.Task[None]] = set()
        self._users = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    @contextlib.contextmanager
    def connection(self) -> Iterator["WorkerConnection"]:
        """Yield a connection, and keep the process alive while any is held. A dead process is replaced."""
        if self._idle_timer:
            self._idle_timer.cancel()
        if not self._connection or self._connection.listener.done():
            self._connection = WorkerConnection(self._workspace)
            self._listeners.add(self._connection.listener)
            self._connection.listener.add_done_callback(self._listeners.discard)
        self._users += 1
        try:
            yield self._connection
        finally:
            self._users -= 1
            if not self._users:
                self._idle_timer = asyncio.get_running_loop().call_later(self._idle_timeout, self._disconnect)

    async def close(self) -> None:
        self._disconnect()
        await asyncio.gather(*self._listeners)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


class WorkerConnection:
    """A connection to one worker process.

    The worker exits when its socket closes, which the kernel ensures however this process ends.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._socket, worker_socket = socket.socketpair()
        self._stderr = tempfile.TemporaryFile(dir=workspace.home.state)  # noqa: SIM115
        with worker_socket:
            # Without -P, a file in the current folder could stand in for a module.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "apx.worker"],
                cwd="/",
                env=_environment(),
                stdin=worker_socket.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._stderr,
                start_new_session=True,
            )
        self._request_ids = itertools.count()
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._streams = asyncio.ensure_future(asyncio.open_connection(sock=self._socket))
        self._exit_reason = ""
        self.listener = asyncio.create_task(self._listen())

    async def request(self, request: Request[ResponseT]) -> ResponseT:
        """Send a request and wait for its response. Cancelling the call cancels the work in the worker."""
        _, writer = await asyncio.shield(self._streams)
        if self._exit_reason:
            raise WorkerLostError(self._exit_reason)
        request_id = next(self._request_ids)
        self._pending[request_id] = asyncio.get_running_loop().create_future()
        send(writer, request_id, request)
        try:
            response: ResponseT = await self._pending[request_id]
        except asyncio.CancelledError:
            send(writer, request_id, None)
            raise
        finally:
            del self._pending[request_id]
        if isinstance(response, ApxError):
            raise response
        return response

    def request_nowait(self, request: Request[None]) -> None:
        """Send a request without waiting for its response."""
        self._streams.add_done_callback(lambda streams: send(streams.result()[1], next(self._request_ids), request))

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    async def _listen(self) -> None:
        reader, writer = await self._streams
        with self._stderr, contextlib.closing(writer):
            while message := await receive(reader):
                self._resolve(*message)
            self._exit_reason = await in_thread(self._reap)
        for request_id in self._pending:
            self._resolve(request_id, WorkerLostError(self._exit_reason))

    def _resolve(self, request_id: int, response: object) -> None:
        future = self._pending.get(request_id)
        if future and not future.done():
            future.set_result(response)

    def _reap(self) -> str:
        """Wait for the process to exit, killing it if need be, and return a sentence on why it stopped."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_EXIT_TIMEOUT)
        # Also if it has gone: a Claude Code that outlives it goes on calling the model, past every limit.
        signal_group(self.process.pid, signal.SIGKILL)
        code = self.process.wait()
        self._stderr.seek(0)
        last_error_line = self._stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        cause = one_line(last_error_line, 200) or f"exit code {code}"
        if code < 0:
            cause = f"killed by signal {-code}"
        return f"The process that calls models stopped ({cause})."


@contextlib.asynccontextmanager
async def open_worker(workspace: Workspace) -> AsyncIterator[WorkerConnection]:
    """Start a worker for one command, and stop it afterwards."""
    pool = WorkerPool(workspace)
    try:
        with pool.connection() as connection:
            yield connection
    finally:
        await pool.close()


def _environment() -> dict[str, str]:
    """Return the worker's environment.

    The model libraries read addresses, keys and headers from variables. These are left out, so only the config decides.
    """
    env = allowed_environment()
    for name, value in os.environ.items():
        if name.upper().endswith("_PROXY") or name in _PASSED_ON:
            env[name] = value
    python_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    paths = [path for path in python_path if os.path.isabs(path)]
    if paths:
        env["PYTHONPATH"] = os.pathsep.join(paths)
    return env
