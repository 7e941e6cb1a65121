"""Running a shell command in a process group of its own."""

import asyncio
import contextlib
import os
import resource
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from apx.system.output import BoundedBuffer
from apx.system.secrets import Redactor

# How long a process has between SIGTERM and SIGKILL.
_TERM_GRACE = 2.0
# How long a command's children may keep its output open after it has exited.
_DRAIN_TIMEOUT = 0.5
_MIN_OPEN_FILES = 1024


@dataclass(frozen=True)
class CommandResult:
    """A command's exit code and output."""

    exit_code: int | None
    """The code is None after a timeout, and 128 plus the signal's number if the command was killed."""
    stdout: BoundedBuffer
    stderr: BoundedBuffer


async def run_command(
    command: str,
    *,
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    redact: Redactor,
    stdin: bytes | None = None,
    started: Callable[[int], None] = lambda pid: None,
) -> CommandResult:
    """Run a shell command in a new process group, and collect its output.

    The group is ended on timeout, on cancel, and when the command exits leaving a child attached to its output.

    A child that was detached properly (`nohup server >log 2>&1 &`) lives on.
    """
    stdout, stderr = _Pipe(redact), _Pipe(redact)
    try:
        process = _spawn(command, folder, env, stdin, stdout, stderr)
        exited = _watch_exit(process)
        try:
            started(process.pid)
            await asyncio.wait([exited], timeout=timeout)
            in_time = exited.done()
            if in_time and not (stdout.drained.done() and stderr.drained.done()):
                await asyncio.wait([stdout.drained, stderr.drained], timeout=_DRAIN_TIMEOUT)
        finally:
            if not (exited.done() and stdout.drained.done() and stderr.drained.done()):
                await _terminate_group(process.pid, [exited, stdout.drained, stderr.drained])
    finally:
        stdout.close()
        stderr.close()
    if not in_time:
        return CommandResult(None, stdout.output, stderr.output)
    code = exited.result()
    if code < 0:
        code = 128 - code
    return CommandResult(code, stdout.output, stderr.output)


def raise_open_file_limit() -> None:
    """Raise the limit on open files. Each command holds three, and macOS starts a process with room for 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _MIN_OPEN_FILES:
        wanted = _MIN_OPEN_FILES if hard < 0 else min(_MIN_OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def signal_group(leader: int, number: int) -> None:
    # macOS answers with a permission error for a group that holds only zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


class _Pipe:
    """Drains one of the child's streams from the event loop. asyncio's own transports cost more than the spawn."""

    def __init__(self, redact: Redactor) -> None:
        self._loop = asyncio.get_running_loop()
        self._read_end, self.write_end = os.pipe()
        self.output = BoundedBuffer(redact)
        self.drained: asyncio.Future[int] = self._loop.create_future()
        self._loop.add_reader(self._read_end, self._read)

    def _read(self) -> None:
        chunk = os.read(self._read_end, 65536)
        if chunk:
            self.output.add(chunk)
        else:
            self.close()

    def close(self) -> None:
        if not self.drained.done():
            self._loop.remove_reader(self._read_end)
            os.close(self._read_end)
            self.drained.set_result(self.output.size)


def _spawn(
    command: str, folder: Path, env: Mapping[str, str], stdin: bytes | None, stdout: _Pipe, stderr: _Pipe
) -> subprocess.Popen[bytes]:
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, stdout.write_end)
        stack.callback(os.close, stderr.write_end)
        source = subprocess.DEVNULL
        if stdin is not None:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(stdin)
            file.seek(0)
            source = file.fileno()
        return subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=folder,
            env=env,
            stdin=source,
            stdout=stdout.write_end,
            stderr=stderr.write_end,
            start_new_session=True,
        )


def _watch_exit(process: subprocess.Popen[bytes]) -> asyncio.Future[int]:
    loop = asyncio.get_running_loop()
    exited: asyncio.Future[int] = loop.create_future()
    try:
        descriptor = os.pidfd_open(process.pid)
    except (AttributeError, OSError):
        # Only Linux can put a process in the event loop; elsewhere a thread waits for it.
        threading.Thread(target=lambda: loop.call_soon_threadsafe(exited.set_result, process.wait())).start()
        return exited

    def reap() -> None:
        loop.remove_reader(descriptor)
        os.close(descriptor)
        exited.set_result(process.wait())

    loop.add_reader(descriptor, reap)
    return exited


async def _terminate_group(leader: int, exit_futures: list[asyncio.Future[int]]) -> None:
    signal_group(leader, signal.SIGTERM)
    try:
        await asyncio.wait(exit_futures, timeout=_TERM_GRACE)
    finally:
        signal_group(leader, signal.SIGKILL)
    await asyncio.wait(exit_futures, timeout=_DRAIN_TIMEOUT)
