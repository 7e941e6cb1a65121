"""A local MCP server's process. The SDK's own transport neither bounds what it reads nor ends a server's children."""

import asyncio
import contextlib
import signal
from asyncio.subprocess import SubprocessStreamProtocol
from pathlib import Path
from typing import Self, cast

from apx.errors import ApxError
from apx.sandbox.backends import Sandbox
from apx.sandbox.command import SandboxedCommand
from apx.spec.launch import LocalLaunch
from apx.system.files import write_atomically
from apx.system.output import BoundedBuffer
from apx.system.process import signal_group
from apx.system.secrets import Redactor
from apx.worker.limits import MAX_MESSAGE_BYTES, TOO_LARGE

# The seconds that a server has to exit after its stdin is closed, and again after SIGTERM.
_GRACE_PERIOD = 0.5
_STDERR_LINES_QUOTED = 5


class ServerProcess(SubprocessStreamProtocol):
    _child: asyncio.SubprocessTransport

    def __init__(self, launch: LocalLaunch, redactor: Redactor) -> None:
        super().__init__(MAX_MESSAGE_BYTES, asyncio.get_running_loop())
        self._launch = launch
        self._stderr_buffer = BoundedBuffer(redactor)
        self._exited = asyncio.Event()
        self._overflowed = False

    @classmethod
    async def start(cls, launch: LocalLaunch, sandbox: Sandbox | None, redactor: Redactor) -> Self:
        process = cls(launch, redactor)
        try:
            with _command_for(launch, sandbox) as command:
                await asyncio.get_running_loop().subprocess_exec(
                    lambda: process, *command.argv, **command.spawn_options
                )
        except OSError as error:
            raise ApxError(f"`{error.filename or launch.command}`: {error.strerror}.") from None
        return process

    async def read_line(self) -> bytes:
        """Return the next line of stdout, or empty bytes once there will be no more."""
        assert self.stdout
        try:
            return await self.stdout.readline()
        except ValueError:
            self._overflowed = True
            self._signal(signal.SIGKILL)
            return b""

    def write_line(self, line: str) -> None:
        assert self.stdin
        self.stdin.write(f"{line}\n".encode())

    async def failure_reason(self) -> str | None:
        """Return why the process stopped answering, or None if it is still running normally."""
        if self._overflowed:
            return TOO_LARGE
        if not await self._wait_for_exit():
            return None
        stderr = self._stderr_buffer.text()
        lines = [line.strip() for line in stderr.split("\n") if line.strip()]
        quoted = [line[:200] for line in lines[-_STDERR_LINES_QUOTED:]]
        return " ".join([f"It stopped with exit code {self._child.get_returncode()}.", *quoted])

    async def stop(self) -> None:
        """Stop the process by closing its stdin, then with SIGTERM, then with SIGKILL, and save its log."""
        assert self.stdin
        self.stdin.close()
        if not await self._wait_for_exit():
            self._signal(signal.SIGTERM)
            await self._wait_for_exit()
        self._signal(signal.SIGKILL)
        await self._wait_for_exit()
        self._child.close()
        # The folder is gone if the extension has been removed, and must not be made again.
        if self._launch.log and self._stderr_buffer.size and Path(self._launch.log).parent.is_dir():
            with contextlib.suppress(OSError):
                log = self._stderr_buffer.text().encode()
                await asyncio.to_thread(write_atomically, Path(self._launch.log), log, 0o600)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._child = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self._stderr_buffer.add(data)
        else:
            super().pipe_data_received(fd, data)

    def process_exited(self) -> None:
        super().process_exited()
        self._signal(signal.SIGKILL)
        self._exited.set()
        # A child that has left the group may hold its output open, and so hide that it has gone.
        asyncio.get_running_loop().call_later(_GRACE_PERIOD, self._child.close)

    def _signal(self, number: int) -> None:
        if not self._exited.is_set():
            signal_group(self._child.get_pid(), number)

    async def _wait_for_exit(self) -> bool:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), _GRACE_PERIOD)
        return self._exited.is_set()


def _command_for(launch: LocalLaunch, sandbox: Sandbox | None) -> contextlib.AbstractContextManager[SandboxedCommand]:
    argv = [launch.command, *launch.args]
    if launch.access is None:
        return contextlib.nullcontext(SandboxedCommand(argv, launch.env, folder=launch.folder))
    assert sandbox, "Only the owner can run a server without its sandbox."
    return sandbox.backend.wrap(argv, sandbox.policy, env=launch.env, folder=launch.folder)
