"""apx's end of the socket over which a command's checks ask whether to go on."""

import asyncio
import contextlib
import socket
from collections.abc import Callable

from apx.system.shell.checks import SOCKET_DESCRIPTOR, Decision, Script
from apx.system.shell.failures import FailedStage, judge

MAX_RECENT_STDERR = 16 * 1024
_MAX_REPORT_BYTES = 64 * 1024


class CheckListener:
    """Answers the checks of one command, and remembers the first stage that failed."""

    def __init__(self, script: Script, read_stderr: Callable[[], bytes], *, is_question: bool) -> None:
        """`read_stderr` returns what the command has written there since it was last called."""
        self._script = script
        self._read_stderr = read_stderr
        self._stderr = b""
        self._is_question = is_question
        self._loop = asyncio.get_running_loop()
        self._socket, self.shell_end = socket.socketpair()
        self._socket.setblocking(False)
        self._unread = b""
        self._is_stopping = False
        self.failure: FailedStage | None = None
        self._loop.add_reader(self._socket.fileno(), self._read)

    @property
    def text(self) -> str:
        """The script, after a line that moves the socket to where its checks expect it."""
        given = self.shell_end.fileno()
        if given == SOCKET_DESCRIPTOR:
            return self._script.text
        return f"exec {SOCKET_DESCRIPTOR}<&{given} {given}<&-; {self._script.text}"

    def close(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()
        self.shell_end.close()

    def _read(self) -> None:
        chunk = b""
        with contextlib.suppress(ConnectionError):
            chunk = self._socket.recv(_MAX_REPORT_BYTES)
        if not chunk:
            self._loop.remove_reader(self._socket.fileno())
            return
        *reports, self._unread = (self._unread[-_MAX_REPORT_BYTES:] + chunk).split(b"\n")
        for report in reports:
            decision = self._decide(report)
            with contextlib.suppress(OSError):
                self._socket.send(decision.encode())

    def _decide(self, report: bytes) -> Decision:
        if self._is_stopping:
            return Decision.STOP
        try:
            number, *codes = map(int, report.split())
            stages = self._script.checks[number]
        except (ValueError, IndexError):
            # Every program of the command inherits the socket, and one may write to it by mistake.
            return Decision.GO_ON
        self._stderr = (self._stderr + self._read_stderr())[-MAX_RECENT_STDERR:]
        stderr = self._stderr.decode(errors="replace")
        decision, failure = judge(stages, codes, stderr, is_question=self._is_question)
        # What has been written may be the complaint of a stage that is still running, and has yet to be judged.
        if not stages[0].around.is_concurrent:
            self._stderr = b""
        self.failure = self.failure or failure
        self._is_stopping = decision is Decision.STOP
        return decision
