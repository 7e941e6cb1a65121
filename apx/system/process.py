"""Running a bash command in a process group of its own."""

import asyncio
import contextlib
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from pathlib import Path

from apx.errors import ApxError
from apx.system.output import BoundedBuffer
from apx.system.shell.checks import add_checks
from apx.system.shell.failures import FailedStage
from apx.system.shell.listener import MAX_RECENT_STDERR, CheckListener

# How long a process has between SIGTERM and SIGKILL.
_TERM_GRACE = 2.0
# How long a command's children may keep its output open after it has exited.
_DRAIN_TIMEOUT = 0.5
_MIN_OPEN_FILES = 1024
# A command that has killed its own job need not wait for it to go.
_KILLS = re.compile(r"\bp?kill\b")
_JOB_ENDED = b"\napx ended a job left in the background. Add `wait`, or detach it: `nohup JOB >log 2>&1 &`.\n"


class Rule(Enum):
    """What makes a command fail, besides its own exit code."""

    ANY_FAILURE = auto()
    QUESTION = auto()
    """A failure anywhere counts, but any program may say "no" by exiting 1 in silence."""
    LAST_EXIT_CODE = auto()


@dataclass(frozen=True)
class CommandResult:
    """A command's exit code and output."""

    exit_code: int | None
    """The code is None after a timeout, and 128 plus the signal's number if the command was killed."""
    stdout: BoundedBuffer
    stderr: BoundedBuffer
    failed_stage: FailedStage | None = None
    """The part of a longer command that failed. The exit code is then its own."""


async def run_command(
    command: str,
    *,
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    output: tuple[BoundedBuffer, BoundedBuffer],
    rule: Rule = Rule.ANY_FAILURE,
    stdin: bytes | None = None,
    started: Callable[[int], None] = lambda pid: None,
) -> CommandResult:
    """Run a command in a new process group, and collect its stdout and stderr in `output`.

    The group is ended on timeout, on cancel, and when the command exits leaving a child attached to its output.
    That last is a failure. A child that was detached properly (`nohup server >log 2>&1 &`) lives on.
    """
    bash = find_bash()
    stdout, stderr = map(_Pipe, output)
    listener, text = None, command
    must_finish_jobs = rule is not Rule.LAST_EXIT_CODE and not _KILLS.search(command)
    try:
        if rule is not Rule.LAST_EXIT_CODE:
            script = add_checks(command)
            text = script.text
            if script.checks:
                listener = CheckListener(script, stderr.take_recent, is_question=rule is Rule.QUESTION)
                text = listener.text
        process = _spawn(bash, text, folder, env, stdin, stdout, stderr, listener)
        code, has_ended_job = await _wait_for_end(process, stdout, stderr, timeout, started)
    finally:
        stdout.close()
        stderr.close()
        if listener:
            listener.close()
    if code is None:
        return CommandResult(None, stdout.output, stderr.output)
    if listener and listener.failure:
        stage = replace(listener.failure, ends_command=command.rstrip().endswith(listener.failure.text))
        return CommandResult(stage.exit_code, stdout.output, stderr.output, stage)
    if code < 0:
        code = 128 - code
    if code == 0 and has_ended_job and must_finish_jobs:
        code = 128 + signal.SIGTERM
        stderr.output.add(_JOB_ENDED)
    return CommandResult(code, stdout.output, stderr.output)


@cache
def find_bash() -> str:
    bash = shutil.which("bash") or shutil.which("/bin/bash")
    if not bash:
        raise ApxError("Commands run under bash, which is not on PATH. Install it.")
    return os.path.abspath(bash)


def raise_open_file_limit() -> None:
    """Raise the limit on open files. Each command holds up to four, and macOS starts a process with room for 256."""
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

    def __init__(self, output: BoundedBuffer) -> None:
        self._loop = asyncio.get_running_loop()
        self._read_end, self.write_end = os.pipe()
        self.output = output
        self._recent = b""
        self.drained: asyncio.Future[int] = self._loop.create_future()
        self._loop.add_reader(self._read_end, self._read)

    def take_recent(self) -> bytes:
        """Return the end of what has been written since the last call, including what the loop has yet to read."""
        if not self.drained.done():
            os.set_blocking(self._read_end, False)
            self._read()
        recent, self._recent = self._recent, b""
        return recent

    def _read(self) -> None:
        try:
            chunk = os.read(self._read_end, 65536)
        except BlockingIOError:
            return
        if chunk:
            self.output.add(chunk)
            self._recent = (self._recent + chunk)[-MAX_RECENT_STDERR:]
        else:
            self.close()

    def close(self) -> None:
        if not self.drained.done():
            self._loop.remove_reader(self._read_end)
            os.close(self._read_end)
            self.drained.set_result(self.output.size)


def _spawn(
    bash: str,
    command: str,
    folder: Path,
    env: Mapping[str, str],
    stdin: bytes | None,
    stdout: _Pipe,
    stderr: _Pipe,
    listener: CheckListener | None,
) -> subprocess.Popen[bytes]:
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, stdout.write_end)
        stack.callback(os.close, stderr.write_end)
        inherited = []
        if listener:
            inherited.append(stack.enter_context(listener.shell_end).fileno())
        source = subprocess.DEVNULL
        if stdin is not None:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(stdin)
            file.seek(0)
            source = file.fileno()
        return subprocess.Popen(
            ["bash", "-c", "--", command],
            executable=bash,
            pass_fds=inherited,
            cwd=folder,
            env=env,
            stdin=source,
            stdout=stdout.write_end,
            stderr=stderr.write_end,
            start_new_session=True,
        )


async def _wait_for_end(
    process: subprocess.Popen[bytes], stdout: _Pipe, stderr: _Pipe, timeout: float, started: Callable[[int], None]
) -> tuple[int | None, bool]:
    """Return a process's exit code, or None after a timeout, and whether a job in its group had to be ended."""
    has_ended_job = False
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
            # Output that is still open is held by a daemon outside the group, which lives on.
            has_ended_job = stdout.drained.done() and stderr.drained.done()
    if not in_time:
        return None, has_ended_job
    return exited.result(), has_ended_job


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
