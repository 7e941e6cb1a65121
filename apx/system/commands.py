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

from apx.system.output import Output

# How long a process has between being asked to end and being made to.
_LAST_WORDS = 2.0
# How long a command's children may keep its output open after it has exited.
_STRAGGLERS = 0.5
_DESCRIPTORS = 1024


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None after a timeout; 128 plus the signal's number if it was killed."""
    stdout: Output
    stderr: Output


async def run_command(
    command: str,
    *,
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    stdin: bytes | None = None,
    started: Callable[[int], None] = lambda pid: None,
) -> Finished:
    """The group is ended on timeout, on cancel, and when the command exits leaving a child attached to its output.

    A child that was detached properly (`nohup server >log 2>&1 &`) lives on.
    """
    stdout, stderr = _Pipe(), _Pipe()
    try:
        process = _spawn(command, folder, env, stdin, stdout, stderr)
        exited = _exit_of(process)
        try:
            started(process.pid)
            await asyncio.wait([exited], timeout=timeout)
            in_time = exited.done()
            if in_time and not (stdout.drained.done() and stderr.drained.done()):
                await asyncio.wait([stdout.drained, stderr.drained], timeout=_STRAGGLERS)
        finally:
            if not (exited.done() and stdout.drained.done() and stderr.drained.done()):
                await _end_group(process.pid, [exited, stdout.drained, stderr.drained])
    finally:
        stdout.close()
        stderr.close()
    code = exited.result() if in_time else None
    return Finished(128 - code if code and code < 0 else code, stdout.output, stderr.output)


def allow_many_at_once() -> None:
    """Each command holds three descriptors, and macOS starts a process with room for 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:
        resource.setrlimit(resource.RLIMIT_NOFILE, (_DESCRIPTORS if hard < 0 else min(_DESCRIPTORS, hard), hard))


def signal_group(leader: int, number: int) -> None:
    # macOS answers with a permission error for a group that holds only zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


class _Pipe:
    """Drains one of the child's streams from the event loop. asyncio's own transports cost more than the spawn."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._our_end, self.childs_end = os.pipe()
        self.output = Output()
        self.drained: asyncio.Future[int] = self._loop.create_future()
        self._loop.add_reader(self._our_end, self._read)

    def _read(self) -> None:
        if chunk := os.read(self._our_end, 65536):
            self.output.add(chunk)
        else:
            self.close()

    def close(self) -> None:
        if not self.drained.done():
            self._loop.remove_reader(self._our_end)
            os.close(self._our_end)
            self.drained.set_result(self.output.size)


def _spawn(
    command: str, folder: Path, env: Mapping[str, str], stdin: bytes | None, stdout: _Pipe, stderr: _Pipe
) -> subprocess.Popen[bytes]:
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, stdout.childs_end)
        stack.callback(os.close, stderr.childs_end)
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
            stdout=stdout.childs_end,
            stderr=stderr.childs_end,
            start_new_session=True,
        )


def _exit_of(process: subprocess.Popen[bytes]) -> asyncio.Future[int]:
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


async def _end_group(leader: int, signs_of_its_end: list[asyncio.Future[int]]) -> None:
    signal_group(leader, signal.SIGTERM)
    try:
        await asyncio.wait(signs_of_its_end, timeout=_LAST_WORDS)
    finally:
        signal_group(leader, signal.SIGKILL)
    await asyncio.wait(signs_of_its_end, timeout=_STRAGGLERS)
