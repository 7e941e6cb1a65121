"""HTTP clients that share one TLS context, and refuse a response that would not fit in memory."""

from collections.abc import AsyncIterator, Mapping

import httpx2

from apx import __version__
from apx.errors import ApxError
from apx.worker.limits import LARGEST_MESSAGE, TOO_LARGE

TIMEOUT = httpx2.Timeout(None, connect=15)
_TLS = httpx2.create_ssl_context()


def client(headers: Mapping[str, str] | None = None) -> httpx2.AsyncClient:
    """It follows no redirect, so a key goes nowhere but to the address that it was meant for."""
    return httpx2.AsyncClient(
        verify=_TLS,
        timeout=TIMEOUT,
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=20),
        headers={"user-agent": f"apx/{__version__}", "accept-encoding": "identity", **(headers or {})},
        event_hooks={"response": [_bound]},
    )


def cause_of(error: BaseException) -> BaseException:
    """The libraries wrap an error several times over; the innermost one that has words says what happened."""
    while not isinstance(error, ApxError):
        inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
        if inner is None or not str(inner):
            break
        error = inner
    return error


async def _bound(response: httpx2.Response) -> None:
    # A stream that stays open for a whole session is bounded an event at a time, by its reader.
    is_endless = response.request.method == "GET" and "text/event-stream" in response.headers.get("content-type", "")
    if not is_endless and isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _Bounded(response.stream)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > LARGEST_MESSAGE:
                raise ApxError(TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
