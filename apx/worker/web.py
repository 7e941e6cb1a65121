"""HTTP clients that share one TLS context, and refuse a response that would not fit in memory."""

from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass

import httpx2

from apx import __version__
from apx.errors import ApxError
from apx.worker.limits import LARGEST_MESSAGE, TOO_LARGE

TIMEOUT = httpx2.Timeout(None, connect=15)
_TLS = httpx2.create_ssl_context()


def client(
    headers: Mapping[str, str] | None = None, overflowed: Callable[[], None] = lambda: None
) -> httpx2.AsyncClient:
    """`overflowed` is for a caller whose library swallows the error."""

    async def bound(response: httpx2.Response) -> None:
        is_endless = response.request.method == "GET" and "event-stream" in response.headers.get("content-type", "")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, is_endless, overflowed)

    return httpx2.AsyncClient(
        verify=_TLS,
        timeout=TIMEOUT,
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=20),
        headers={"user-agent": f"apx/{__version__}", "accept-encoding": "identity", **(headers or {})},
        event_hooks={"response": [bound]},
    )


def model_client() -> httpx2.AsyncClient:
    """It follows no redirect, so prompts and keys go nowhere but to the address in the config."""

    async def refuse_redirect(response: httpx2.Response) -> None:
        if response.has_redirect_location:
            raise ApxError(f"It redirects to {response.headers['location']}. If that is right, set `base_url` to it.")

    strict = client()
    strict.event_hooks["response"].append(refuse_redirect)
    return strict


def cause_of(error: BaseException) -> BaseException:
    """The libraries wrap an error several times over; the innermost one that has words says what happened."""
    while not isinstance(error, ApxError):
        inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
        if inner is None or not str(inner):
            break
        error = inner
    return error


@dataclass
class _Bounded(httpx2.AsyncByteStream):
    stream: httpx2.AsyncByteStream
    by_line: bool
    """For a stream that stays open for a whole session."""
    overflowed: Callable[[], None]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.stream:
            if (size := size + len(chunk)) > LARGEST_MESSAGE:
                self.overflowed()
                raise ApxError(TOO_LARGE)
            if self.by_line and b"\n" in chunk:
                size = 0
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()
