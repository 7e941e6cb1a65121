"""The three MCP transports, each as the pair of streams that the SDK's session takes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import anyio
import httpx2
from mcp import types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from apx.spec.launch import RemoteLaunch
from apx.worker import http
from apx.worker.limits import MAX_MESSAGE_BYTES
from apx.worker.mcp.process import ServerProcess

Streams = tuple[Any, Any]
# This is above the HTTP client's limit, which has a better message and is reached first unless an event has many lines.
_MAX_EVENT_BYTES = 2 * MAX_MESSAGE_BYTES


@dataclass
class HttpErrors:
    """The HTTP errors of a connection, which the SDK does not pass on."""

    statuses: list[int] = field(default_factory=list)
    overflowed: bool = False

    def record_overflow(self) -> None:
        self.overflowed = True

    def clear(self) -> None:
        self.statuses, self.overflowed = [], False


@contextlib.asynccontextmanager
async def stdio_transport(process: ServerProcess) -> AsyncIterator[Streams]:
    to_session, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_session = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with to_session, contextlib.suppress(anyio.BrokenResourceError):
            while line := await process.read_line():
                # Servers print banners and logs among their messages.
                with contextlib.suppress(ValueError):
                    text = line.decode(errors="replace")
                    message = types.jsonrpc_message_adapter.validate_json(text, by_name=False)
                    await to_session.send(SessionMessage(message))
                await asyncio.sleep(0)

    async def write() -> None:
        async for sent in from_session:
            process.write_line(sent.message.model_dump_json(by_alias=True, exclude_unset=True))

    async with anyio.create_task_group() as group:
        group.start_soon(read)
        group.start_soon(write)
        yield incoming, outgoing
        group.cancel_scope.cancel()


@contextlib.asynccontextmanager
async def remote_transport(
    launch: RemoteLaunch, transport: str, http_errors: HttpErrors, auth: httpx2.Auth | None
) -> AsyncIterator[Streams]:
    async def record_status(response: httpx2.Response) -> None:
        if response.is_error:
            http_errors.statuses.append(response.status_code)

    client = http.client(launch.headers, http_errors.record_overflow)
    if auth:
        client.auth = auth
    client.event_hooks["response"].append(record_status)
    if transport == "sse":
        async with sse_client(
            launch.url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=_MAX_EVENT_BYTES
        ) as streams:
            yield streams
    else:
        async with (
            client,
            streamable_http_client(launch.url, http_client=client, max_sse_event_size=_MAX_EVENT_BYTES) as streams,
        ):
            yield streams
