"""Starting the worker when a run needs it, talking to it, and letting it go when none does."""

import asyncio
import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from apx.agents.protocol import Answer, Request, WorkerLostError, receive, send
from apx.errors import ApxError
from apx.system.commands import signal_group
from apx.system.environment import allowed_environment
from apx.system.text import one_line
from apx.system.threads import in_thread
from apx.workspace import Workspace

IDLE = 30.0
_TIME_TO_LEAVE = 5.0


class Worker:
    """Costs nothing until a run asks for a line."""

    def __init__(self, workspace: Workspace, idle: float = IDLE) -> None:
        self._workspace = workspace
        self._idle = idle
        self._line: Line | None = None
        self._lives: set[asyncio.Task[None]] = set()
        self._users = 0
        self._timer: asyncio.TimerHandle | None = None

    @contextlib.contextmanager
    def line(self) -> Iterator["Line"]:
        """The process stays for as long as any line is held. One that has died is replaced for the next run."""
        if self._timer:
            self._timer.cancel()
        if not self._line or self._line.life.done():
            self._line = Line(self._workspace)
            self._lives.add(self._line.life)
            self._line.life.add_done_callback(self._lives.discard)
        self._users += 1
        try:
            yield self._line
        finally:
            self._users -= 1
            if not self._users:
                self._timer = asyncio.get_running_loop().call_later(self._idle, self._dismiss)

    async def close(self) -> None:
        self._dismiss()
        await asyncio.gather(*self._lives)

    def _dismiss(self) -> None:
        if self._line:
            self._line.hang_up()
        self._line = None


class Line:
    """One worker process. It leaves when its socket closes, which the kernel sees to however this process ends."""

    def __init__(self, workspace: Workspace) -> None:
        self._socket, theirs = socket.socketpair()
        self._errors = tempfile.TemporaryFile(dir=workspace.home.state)  # noqa: SIM115
        with theirs:
            # Without -P, a file in the current folder could stand in for a module.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "apx.worker"],
                cwd="/",
                env=_environment(),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                start_new_session=True,
            )
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._streams = asyncio.ensure_future(asyncio.open_connection(sock=self._socket))
        self._epitaph = ""
        self.life = asyncio.create_task(self._listen())

    async def ask(self, request: Request[Answer]) -> Answer:
        """Cancelling this cancels the work."""
        _, writer = await asyncio.shield(self._streams)
        if self._epitaph:
            raise WorkerLostError(self._epitaph)
        number = next(self._numbers)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        send(writer, number, request)
        try:
            answer: Answer = await self._waiting[number]
        except asyncio.CancelledError:
            send(writer, number, None)
            raise
        finally:
            del self._waiting[number]
        if isinstance(answer, ApxError):
            raise answer
        return answer

    def tell(self, request: Request[None]) -> None:
        """Without waiting for it to be done."""
        self._streams.add_done_callback(lambda streams: send(streams.result()[1], next(self._numbers), request))

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    async def _listen(self) -> None:
        reader, writer = await self._streams
        with self._errors, contextlib.closing(writer):
            while message := await receive(reader):
                self._settle(*message)
            self._epitaph = await in_thread(self._bury)
        for number in self._waiting:
            self._settle(number, WorkerLostError(self._epitaph))

    def _settle(self, number: int, answer: object) -> None:
        if (waiting := self._waiting.get(number)) and not waiting.done():
            waiting.set_result(answer)

    def _bury(self) -> str:
        try:
            self.process.wait(_TIME_TO_LEAVE)
        except subprocess.TimeoutExpired:
            signal_group(self.process.pid, signal.SIGKILL)
        code = self.process.wait()
        self._errors.seek(0)
        last_words = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        cause = f"killed by signal {-code}" if code < 0 else one_line(last_words, 200) or f"exit code {code}"
        return f"The process that calls models stopped ({cause})."


def _environment() -> dict[str, str]:
    """The model libraries read addresses, keys and headers from variables. They get none: only the config decides."""
    env = allowed_environment()
    for name, value in os.environ.items():
        if name.upper().endswith("_PROXY") or name in ("PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH"):
            env[name] = value
    if paths := list(filter(os.path.isabs, os.environ.get("PYTHONPATH", "").split(os.pathsep))):
        env["PYTHONPATH"] = os.pathsep.join(paths)
    return env
