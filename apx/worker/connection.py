"""A session with one MCP server."""

import asyncio
import json
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from mcp import ClientSession, MCPError, types
from pydantic import ValidationError

from apx import __version__
from apx.agents.protocol import Offer
from apx.errors import ApxError
from apx.spec.launch import RemoteLaunch
from apx.worker import transports, web
from apx.worker.limits import TOO_LARGE
from apx.worker.process import ServerProcess

MOST_TOOLS = 1000
_TIME_TO_CLOSE = 2.0
_APX = types.Implementation(name="apx", version=__version__)

Value = TypeVar("Value")


class Connection:
    """The SDK must be entered and left by one task, so the session lives in a task of its own."""

    _session: ClientSession

    def __init__(self, server: ServerProcess | RemoteLaunch) -> None:
        self._server = server
        self._incidents = transports.Incidents()
        self._closing = asyncio.Event()
        self._offers: asyncio.Future[list[Offer]] = asyncio.get_running_loop().create_future()
        self._life = asyncio.create_task(self._live())

    async def open(self, timeout: float) -> list[Offer]:
        try:
            return await self._within(timeout, asyncio.shield(self._offers))
        except ApxError:
            self._life.cancel()
            if isinstance(self._server, ServerProcess):
                self._server.kill()
            raise

    async def use(self, tool: str, arguments: Mapping[str, Any], timeout: float) -> str:
        self._incidents.clear()
        result = await self._within(timeout, self._session.call_tool(tool, dict(arguments)))
        text = "\n".join(map(_text_of, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise ApxError(text or "The tool failed, and did not say why.")
        return text

    async def close(self) -> None:
        self._closing.set()
        await asyncio.wait([self._life], timeout=_TIME_TO_CLOSE if self._offers.done() else 0)
        self._life.cancel()

    async def _live(self) -> Exception:
        """Returns what ended it."""
        failures: list[Exception] = []
        for way in self._ways():
            try:
                async with (
                    way as streams,
                    ClientSession(*streams, client_info=_APX, validate_tool_results=False) as session,
                ):
                    self._session = session
                    self._offers.set_result(await _greet(session))
                    await self._closing.wait()
            except Exception as error:
                failures.append(error)
            if self._offers.done():
                return failures[-1] if failures else ApxError("It has been closed.")
        return failures[0]

    def _ways(self) -> Iterator[AbstractAsyncContextManager[transports.Streams]]:
        if isinstance(self._server, ServerProcess):
            yield transports.stdio(self._server)
        else:
            for name in [self._server.transport] if self._server.transport else ["http", "sse"]:
                yield transports.remote(self._server, name, self._incidents)

    async def _within(self, timeout: float, work: Awaitable[Value]) -> Value:
        """Its result, unless the time or the session runs out first."""
        task = asyncio.ensure_future(work)
        try:
            await asyncio.wait([task, self._life], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise self._life.result() if self._life.done() else ApxError(f"It did not answer in {timeout:g}s.")
            return task.result()
        except Exception as error:
            raise await self._explain(web.cause_of(error)) from None
        finally:
            task.cancel()

    async def _explain(self, error: BaseException) -> ApxError:
        if isinstance(error, ApxError):
            return error
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            return ApxError(f"What it sent is not valid MCP ({'.'.join(map(str, first['loc']))}: {first['msg']}).")
        is_an_answer = isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED
        if isinstance(self._server, ServerProcess) and not is_an_answer and (trouble := await self._server.trouble()):
            return ApxError(trouble)
        if self._incidents.overflowed:
            return ApxError(TOO_LARGE)
        if {401, 403} & set(self._incidents.statuses):
            return ApxError("It refused the credentials. Check its `headers`; apx cannot sign in with OAuth.")
        if self._incidents.statuses and not self._offers.done():
            return ApxError(f"It answered with status {self._incidents.statuses[0]}. Check its `url` and `type`.")
        return ApxError(f"It failed: {str(error).rstrip('.') or type(error).__name__}.")


async def _greet(session: ClientSession) -> list[Offer]:
    try:
        await session.initialize()
    except MCPError as refusal:
        # The newest servers have no handshake. It is tried first because older ones may crash on anything else.
        try:
            await session.discover()
        except MCPError:
            raise refusal from None
    if session.server_capabilities and session.server_capabilities.tools is None:
        return []
    offers: list[Offer] = []
    cursor = None
    while len(offers) <= MOST_TOOLS:
        page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor) if cursor else None)
        offers += [
            Offer(tool.name, tool.description or "", {"properties": {}, **tool.input_schema}) for tool in page.tools
        ]
        if not (cursor := page.next_cursor) and len(offers) <= MOST_TOOLS:
            return offers
    raise ApxError(f"It offers more than {MOST_TOOLS:,} tools, which is the limit.")


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{block.name}]({block.uri})"
    return f"[{block.type} content, which apx does not pass on]"
