"""The worker's HTTP clients, which refuse a response that would not fit in memory."""

import socket
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx2

from apx.errors import ApxError
from apx.system.http import async_client
from apx.worker.limits import MAX_MESSAGE_BYTES, TOO_LARGE

TIMEOUT = httpx2.Timeout(None, connect=15)
# A connection is probed after 30 idle seconds, and is dead once three probes, ten seconds apart, go unanswered.
# macOS calls the first option TCP_KEEPALIVE.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


def client(
    headers: Mapping[str, str] | None = None, on_overflow: Callable[[], None] = lambda: None
) -> httpx2.AsyncClient:
    """Return a client that limits the size of responses.

    `on_overflow` is called when the limit is passed, for a caller whose library swallows the error.
    """

    async def limit_size(response: httpx2.Response) -> None:
        content_type = response.headers.get("content-type", "")
        is_event_stream = response.request.method == "GET" and "event-stream" in content_type
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = SizeLimitedStream(response.stream, is_event_stream, on_overflow)

    limited = async_client(TIMEOUT, headers)
    limited.event_hooks["response"].append(limit_size)
    return limited


def model_client() -> httpx2.AsyncClient:
    """Return a client that refuses redirects, so prompts and keys go only to the address in the config."""

    async def refuse_redirect(response: httpx2.Response) -> None:
        if response.has_redirect_location:
            raise ApxError(f"It redirects to {response.headers['location']}. If that is right, set `base_url` to it.")

    strict = client()
    strict.event_hooks["response"].append(refuse_redirect)
    strict.event_hooks["request"].append(detect_dead_connection)
    return strict


async def detect_dead_connection(request: Any) -> None:
    """Turn on TCP keepalive for a request's connection. A machine that is only slow still answers the probes.

    This goes through the `trace` extension, since a transport with socket options would ignore the proxy variables.
    """

    async def trace(event: str, info: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.complete"):
            connection = info["return_value"].get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _KEEPALIVE.items():
                if hasattr(socket, name):
                    connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    request.extensions["trace"] = trace


def root_cause(error: BaseException) -> BaseException:
    """Return the innermost cause that has a message, since the libraries wrap an error several times over."""
    while not isinstance(error, ApxError):
        inner = error.__cause__
        if isinstance(error, BaseExceptionGroup):
            inner = error.exceptions[0]
        if inner is None or not str(inner):
            break
        error = inner
    return error


@dataclass
class SizeLimitedStream(httpx2.AsyncByteStream):
    stream: httpx2.AsyncByteStream
    by_line: bool = False
    """Whether the limit applies to each line, for a stream that stays open for a whole session."""
    on_overflow: Callable[[], None] = lambda: None

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.stream:
            size += len(chunk)
            if size > MAX_MESSAGE_BYTES:
                self.on_overflow()
                raise ApxError(TOO_LARGE)
            if self.by_line and b"\n" in chunk:
                size = 0
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()
