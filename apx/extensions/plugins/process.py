"""One plugin's process, and the messages exchanged with it. Nothing that the plugin sends is trusted."""

import asyncio
import base64
import contextlib
import itertools
import json
import signal
import time
from collections.abc import Coroutine
from typing import Any, Self

from apx.errors import ApxError
from apx.extensions.logs import PluginLog
from apx.extensions.plugins.network_policy import AddressRule
from apx.sandbox.command import SandboxedCommand
from apx.system.process import signal_group

_MAX_MESSAGE_BYTES = 2 * 2**20
_CONCURRENT_FETCHES = 4
# The rate limit on what a plugin sends unasked. A message costs apx more than its bytes, so each has a minimum cost.
_RATE_WINDOW = 10.0
_MAX_COST_PER_WINDOW = 4 * 2**20
_MIN_MESSAGE_COST = 1024
_FLOODED = "it flooded its output"


class PluginError(ApxError):
    """The plugin's process is gone. The message says why, as a clause."""


class PluginProcess:
    def __init__(self, process: asyncio.subprocess.Process, log: PluginLog, may_reach: AddressRule | None) -> None:
        self._process = process
        self._log = log
        self._may_reach = may_reach
        self._ids = itertools.count(1)
        self._pending: dict[int, asyncio.Future[object]] = {}
        self._fetches: set[asyncio.Task[None]] = set()
        self._window_start = time.monotonic()
        self._window_cost = 0
        self._kill_reason: str | None = None
        self.ended = asyncio.create_task(self._listen())

    @classmethod
    async def start(cls, command: SandboxedCommand, log: PluginLog, may_reach: AddressRule | None) -> Self:
        """Start a plugin's process. If `may_reach` is None, the plugin has no network."""
        pipe = asyncio.subprocess.PIPE
        spawn = asyncio.create_subprocess_exec(
            *command.argv, stdin=pipe, stdout=pipe, stderr=pipe, **command.spawn_options
        )
        spawning = asyncio.create_task(spawn)
        try:
            return cls(await asyncio.shield(spawning), log, may_reach)
        except asyncio.CancelledError:
            # If a spawn is cancelled halfway, asyncio kills only bubblewrap, then waits for ever on Node's pipes.
            await cls(await spawning, log, may_reach).aclose()
            raise

    async def ask(self, question: str, about: object = None, *, within: float | None = None) -> object:
        """Send a request and return its answer. A plugin that does not answer `within` seconds is killed."""
        request_id = next(self._ids)
        answer: asyncio.Future[object] = asyncio.get_running_loop().create_future()
        self._pending[request_id] = answer
        try:
            self._send({"ask": question, "id": request_id, "about": about})
            outcomes: list[asyncio.Future[Any]] = [answer, self.ended]
            await asyncio.wait(outcomes, timeout=within, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._pending[request_id]
        if answer.done():
            return answer.result()
        self._kill(f"it did not answer for {within or 0:g} seconds")
        raise PluginError(await asyncio.shield(self.ended))

    async def aclose(self) -> None:
        self._kill("it was stopped")
        await asyncio.shield(self.ended)

    async def _listen(self) -> str:
        await asyncio.gather(self._read_messages(), self._read_log())
        code = await self._process.wait()
        for task in self._fetches:
            task.cancel()
        await asyncio.gather(*self._fetches, return_exceptions=True)
        self._log.flush()
        return self._kill_reason or f"it exited with code {code}"

    async def _read_log(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(65536):
            if self._within_rate_limit(len(chunk)):
                self._log.add(chunk)

    async def _read_messages(self) -> None:
        assert self._process.stdout
        partial_line = b""
        while chunk := await self._process.stdout.read(65536):
            *lines, partial_line = (partial_line + chunk).split(b"\n")
            self._within_rate_limit(len(lines))
            for line in lines:
                if line and not self._kill_reason:
                    self._receive(line)
            if len(partial_line) > _MAX_MESSAGE_BYTES:
                self._kill(_FLOODED)
                partial_line = b""

    def _receive(self, line: bytes) -> None:
        message: Any = None
        with contextlib.suppress(ValueError, RecursionError):
            message = json.loads(line)
        match message:
            case {"answer": int(request_id)} if request_id in self._pending and not self._pending[request_id].done():
                self._pending[request_id].set_result(message.get("value"))
            case {"answer": int()}:
                self._within_rate_limit(max(len(line), _MIN_MESSAGE_COST))
            case {"fetch": int(request_id)} if len(self._fetches) <= 2 * _CONCURRENT_FETCHES:
                if self._within_rate_limit(max(len(line) // 16, _MIN_MESSAGE_COST)):
                    self._start_fetch_task(self._fetch(request_id, message))
            case _ if self._within_rate_limit(max(len(line), _MIN_MESSAGE_COST)):
                self._log.add(line + b"\n")

    async def _fetch(self, request_id: int, message: dict[str, Any]) -> None:
        try:
            self._send({"fetched": request_id, **await _perform_fetch(message, self._may_reach)})
        except ApxError as error:
            self._send({"fetched": request_id, "error": str(error)})
        assert self._process.stdin
        # A plugin that does not read its responses must not make them pile up here.
        with contextlib.suppress(ConnectionError):
            await self._process.stdin.drain()

    def _start_fetch_task(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._fetches.add(task)
        task.add_done_callback(self._fetches.discard)

    def _send(self, message: dict[str, object]) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(message).encode() + b"\n")

    def _within_rate_limit(self, cost: int) -> bool:
        """Count a cost against the rate limit, and kill the plugin if that exceeds the limit."""
        now = time.monotonic()
        if now > self._window_start + _RATE_WINDOW:
            self._window_start = now
            self._window_cost = 0
        self._window_cost += cost
        if self._window_cost > _MAX_COST_PER_WINDOW:
            self._kill(_FLOODED)
            return False
        return True

    def _kill(self, reason: str) -> None:
        if self._process.returncode is None:
            if not self._kill_reason:
                self._kill_reason = reason
            signal_group(self._process.pid, signal.SIGKILL)
        # Node survives the kill if it was not yet set to die with bubblewrap. It then exits when its stdin closes.
        assert self._process.stdin
        self._process.stdin.close()


async def _perform_fetch(message: dict[str, Any], may_reach: AddressRule | None) -> dict[str, object]:
    if may_reach is None:
        raise ApxError('`api.fetch` needs `"network": true` in the manifest.')
    from apx.extensions.plugins import fetch

    try:
        headers = tuple((str(name), str(value)) for name, value in message["headers"])
        body = base64.b64decode(message["body"])
        request = fetch.Request(str(message["url"]), str(message["method"]), headers, body, str(message["redirect"]))
    except (KeyError, TypeError, ValueError):
        raise ApxError("This is not a request.") from None
    response = await fetch.fetch(request, may_reach)
    return vars(response) | {"body": base64.b64encode(response.body).decode()}
