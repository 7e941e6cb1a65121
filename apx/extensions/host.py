"""One plugin's process, and the conversation with it. Nothing that it sends is trusted."""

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
from apx.extensions.addresses import AddressRule
from apx.extensions.logs import PluginLog
from apx.extensions.sandbox import Cell
from apx.system.commands import signal_group

_LONGEST_MESSAGE = 2 * 2**20
_FETCHES_AT_ONCE = 4
# What a plugin may send unasked in one window. A message costs apx more than its bytes, so each has a least price.
_WINDOW, _ALLOWANCE, _LEAST_PRICE = 10.0, 4 * 2**20, 1024
_FLOODED = "it flooded its output"


class PluginError(ApxError):
    """The plugin's process is gone. The message says why, as a clause."""


class Host:
    def __init__(self, process: asyncio.subprocess.Process, log: PluginLog, may_reach: AddressRule | None) -> None:
        self._process = process
        self._log = log
        self._may_reach = may_reach
        self._ids = itertools.count(1)
        self._asked: dict[int, asyncio.Future[object]] = {}
        self._fetches: set[asyncio.Task[None]] = set()
        self._window, self._spent = time.monotonic(), 0
        self._fault: str | None = None
        self.ended = asyncio.create_task(self._listen())

    @classmethod
    async def start(cls, cell: Cell, log: PluginLog, may_reach: AddressRule | None) -> Self:
        """Without `may_reach` it has no network."""
        pipe = asyncio.subprocess.PIPE
        spawn = asyncio.create_subprocess_exec(
            *cell.command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env={},
            cwd="/",
            pass_fds=cell.descriptors,
            start_new_session=True,
        )
        spawning = asyncio.create_task(spawn)
        try:
            return cls(await asyncio.shield(spawning), log, may_reach)
        except asyncio.CancelledError:
            # Cancelled halfway, asyncio kills bubblewrap alone, and then waits for ever on the pipes that Node holds.
            await cls(await spawning, log, may_reach).aclose()
            raise

    async def ask(self, question: str, about: object = None, *, within: float | None = None) -> object:
        """A plugin that does not answer `within` seconds is ended."""
        number = next(self._ids)
        answer = self._asked[number] = asyncio.get_running_loop().create_future()
        try:
            self._send({"ask": question, "id": number, "about": about})
            await asyncio.wait([answer, self.ended], timeout=within, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._asked[number]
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
        return self._fault or f"it exited with code {code}"

    async def _read_log(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(65536):
            if self._can_afford(len(chunk)):
                self._log.add(chunk)

    async def _read_messages(self) -> None:
        assert self._process.stdout
        unfinished = b""
        while chunk := await self._process.stdout.read(65536):
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            self._can_afford(len(lines))
            for line in filter(None, lines):
                if not self._fault:
                    self._receive(line)
            if len(unfinished) > _LONGEST_MESSAGE:
                self._kill(_FLOODED)
                unfinished = b""

    def _receive(self, line: bytes) -> None:
        message: Any = None
        with contextlib.suppress(ValueError, RecursionError):
            message = json.loads(line)
        match message:
            case {"answer": int(number)} if number in self._asked and not self._asked[number].done():
                self._asked[number].set_result(message.get("value"))
            case {"answer": int()}:
                self._can_afford(max(len(line), _LEAST_PRICE))
            case {"fetch": int(number)} if len(self._fetches) <= 2 * _FETCHES_AT_ONCE:
                if self._can_afford(max(len(line) // 16, _LEAST_PRICE)):
                    self._in_background(self._fetch(number, message))
            case _ if self._can_afford(max(len(line), _LEAST_PRICE)):
                self._log.add(line + b"\n")

    async def _fetch(self, number: int, message: dict[str, Any]) -> None:
        try:
            self._send({"fetched": number, **await _carry_out(message, self._may_reach)})
        except ApxError as error:
            self._send({"fetched": number, "error": str(error)})
        assert self._process.stdin
        # A plugin that does not read its responses must not make them pile up here.
        with contextlib.suppress(ConnectionError):
            await self._process.stdin.drain()

    def _in_background(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._fetches.add(task)
        task.add_done_callback(self._fetches.discard)

    def _send(self, message: dict[str, object]) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(message).encode() + b"\n")

    def _can_afford(self, price: int) -> bool:
        if (now := time.monotonic()) > self._window + _WINDOW:
            self._window, self._spent = now, 0
        self._spent += price
        if self._spent > _ALLOWANCE:
            self._kill(_FLOODED)
        return self._spent <= _ALLOWANCE

    def _kill(self, fault: str) -> None:
        if self._process.returncode is None:
            self._fault = self._fault or fault
            signal_group(self._process.pid, signal.SIGKILL)
        # A host that was caught before its life was tied to bubblewrap's ends at this instead.
        assert self._process.stdin
        self._process.stdin.close()


async def _carry_out(message: dict[str, Any], may_reach: AddressRule | None) -> dict[str, object]:
    if may_reach is None:
        raise ApxError('`api.fetch` needs `"network": true` in the manifest.')
    from apx.extensions import fetching

    try:
        headers = tuple((str(name), str(value)) for name, value in message["headers"])
        body = base64.b64decode(message["body"])
        request = fetching.Request(str(message["url"]), str(message["method"]), headers, body, str(message["redirect"]))
    except (KeyError, TypeError, ValueError):
        raise ApxError("This is not a request.") from None
    response = await fetching.fetch(request, may_reach)
    return vars(response) | {"body": base64.b64encode(response.body).decode()}
