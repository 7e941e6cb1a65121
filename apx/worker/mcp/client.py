"""The client of one MCP server."""

import asyncio
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from mcp import ClientSession, MCPError, types
from pydantic import ValidationError

from apx import __version__
from apx.agents.worker.protocol import ToolDefinition
from apx.errors import ApxError
from apx.spec.launch import RemoteLaunch
from apx.worker import http
from apx.worker.limits import TOO_LARGE
from apx.worker.mcp import oauth, transports
from apx.worker.mcp.messages import IncomingStream, result_text
from apx.worker.mcp.process import ServerProcess

MAX_TOOLS = 1000
_CLOSE_TIMEOUT = 2.0
_CLIENT_INFO = types.Implementation(name="apx", version=__version__)

Value = TypeVar("Value")


class McpClient:
    """A client of one MCP server.

    The SDK's session must be entered and exited by the same task, so it runs in a task of its own.
    """

    _session: ClientSession

    def __init__(self, server: ServerProcess | RemoteLaunch) -> None:
        self._server = server
        self._http_errors = transports.HttpErrors()
        self._tokens = _stored_tokens(server)
        self._closing = asyncio.Event()
        self._tools: asyncio.Future[list[ToolDefinition]] = asyncio.get_running_loop().create_future()
        self._session_task = asyncio.create_task(self._run_session())

    async def open(self, timeout: float) -> list[ToolDefinition]:
        """Wait for the handshake, and return the server's tools."""
        try:
            return await self._with_timeout(timeout, asyncio.shield(self._tools))
        except ApxError:
            self._session_task.cancel()
            if isinstance(self._server, ServerProcess):
                self._server.kill()
            raise

    async def call_tool(self, tool: str, arguments: Mapping[str, Any], timeout: float) -> str:
        self._http_errors.clear()
        result = await self._with_timeout(timeout, self._session.call_tool(tool, dict(arguments)))
        text = result_text(result)
        if result.is_error:
            raise ApxError(text or "The tool failed, and did not say why.")
        return text

    async def close(self) -> None:
        self._closing.set()
        timeout = _CLOSE_TIMEOUT if self._tools.done() else 0
        await asyncio.wait([self._session_task], timeout=timeout)
        self._session_task.cancel()

    async def _run_session(self) -> Exception:
        """Hold a session open over the first transport that works, and return the error that ended it."""
        failures: list[Exception] = []
        redact = self._tokens.redact if self._tokens else None
        for transport in self._transports():
            try:
                async with (
                    transport as (incoming, outgoing),
                    ClientSession(
                        IncomingStream(incoming, redact),
                        outgoing,
                        client_info=_CLIENT_INFO,
                        validate_tool_results=False,
                    ) as session,
                ):
                    self._session = session
                    self._tools.set_result(await _handshake(session))
                    await self._closing.wait()
            except Exception as error:
                failures.append(error)
            if self._tools.done():
                if failures:
                    return failures[-1]
                return ApxError("It has been closed.")
        return failures[0]

    def _transports(self) -> Iterator[AbstractAsyncContextManager[transports.Streams]]:
        if isinstance(self._server, ServerProcess):
            yield transports.stdio_transport(self._server)
            return
        auth = self._tokens.auth() if self._tokens else None
        names = [self._server.transport] if self._server.transport else ["http", "sse"]
        for name in names:
            yield transports.remote_transport(self._server, name, self._http_errors, auth)

    async def _with_timeout(self, timeout: float, work: Awaitable[Value]) -> Value:
        """Return the result of `work`, or raise an ApxError if it fails, times out or the session ends."""
        task = asyncio.ensure_future(work)
        try:
            await asyncio.wait([task, self._session_task], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
            if self._session_task.done():
                raise self._session_task.result()
            raise ApxError(f"It did not answer in {timeout:g}s.")
        except Exception as error:
            raise await self._translate_error(error) from None
        finally:
            task.cancel()

    async def _translate_error(self, error: BaseException) -> ApxError:
        if self._tokens and isinstance(self._server, RemoteLaunch):
            reason = oauth.describe_error(error, self._server)
            if reason:
                return ApxError(self._tokens.redact(reason))
        error = http.root_cause(error)
        if isinstance(error, ApxError):
            return error
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            location = ".".join(str(part) for part in first["loc"])
            return ApxError(f"What it sent is not valid MCP ({location}: {first['msg']}).")
        is_error_response = isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED
        if isinstance(self._server, ServerProcess) and not is_error_response:
            reason = await self._server.failure_reason()
            if reason:
                return ApxError(reason)
        if self._http_errors.overflowed:
            return ApxError(TOO_LARGE)
        if isinstance(self._server, RemoteLaunch) and {401, 403} & set(self._http_errors.statuses):
            fix = f"Check its `headers`, or sign in with: {self._server.login_command}"
            if not self._server.sign_in:
                fix = "Check its `headers`."
            return ApxError(f"It refused the credentials. {fix}")
        if self._http_errors.statuses and not self._tools.done():
            return ApxError(f"It answered with status {self._http_errors.statuses[0]}. Check its `url` and `type`.")
        detail = str(error).rstrip(".") or type(error).__name__
        return ApxError(f"It failed: {detail}.")


def _stored_tokens(server: ServerProcess | RemoteLaunch) -> oauth.TokenStore | None:
    if not isinstance(server, RemoteLaunch) or not server.sign_in:
        return None
    store = oauth.TokenStore(server)
    return store if store.load() else None


async def _handshake(session: ClientSession) -> list[ToolDefinition]:
    """Initialize a session, and return the server's tools."""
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
    definitions: list[ToolDefinition] = []
    params: types.PaginatedRequestParams | None = None
    while True:
        page = await session.list_tools(params=params)
        for tool in page.tools:
            definitions.append(ToolDefinition(tool.name, tool.description or "", tool.input_schema))
        if len(definitions) > MAX_TOOLS:
            raise ApxError(f"It offers more than {MAX_TOOLS:,} tools, which is the limit.")
        if not page.next_cursor:
            return definitions
        params = types.PaginatedRequestParams(cursor=page.next_cursor)
