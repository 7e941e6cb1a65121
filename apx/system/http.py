"""What every HTTP client shares. It loads httpx2, so the daemon imports it only once it has something to send."""

import logging
import ssl
from collections.abc import AsyncIterable, Mapping
from functools import cache

import httpx2

from apx import __version__

# A small compressed body can unpack to any size, so a client with a size limit asks for none.
UNCOMPRESSED_HEADERS = {"user-agent": f"apx/{__version__}", "accept-encoding": "identity"}

# httpx2 logs each URL at the INFO level, and a URL can be a credential.
logging.getLogger("httpx2").setLevel(logging.WARNING)


@cache
def tls_context() -> ssl.SSLContext:
    """Return the process's one TLS context, since loading the certificates is slow."""
    return httpx2.create_ssl_context()


def blocking_client(timeout: float | httpx2.Timeout, *, follow_redirects: bool = False) -> httpx2.Client:
    """Return a client to use in a thread. It leaves megabytes less in the idle daemon than an async one."""
    return httpx2.Client(verify=tls_context(), timeout=timeout, follow_redirects=follow_redirects)


def async_client(timeout: httpx2.Timeout, headers: Mapping[str, str] | None = None) -> httpx2.AsyncClient:
    """Return a client for any number of requests at once, which asks for uncompressed responses."""
    return httpx2.AsyncClient(
        verify=tls_context(),
        timeout=timeout,
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=20),
        headers={**UNCOMPRESSED_HEADERS, **(headers or {})},
    )


def direct_transport() -> httpx2.AsyncHTTPTransport:
    """Return a transport that uses no proxy and follows no redirect."""
    return httpx2.AsyncHTTPTransport(verify=tls_context())


async def read_body(chunks: AsyncIterable[bytes], max_bytes: int) -> bytes | None:
    """Read a response's body, or return None as soon as it passes `max_bytes`."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > max_bytes:
            return None
    return bytes(body)


def parse_retry_after(value: object) -> float | None:
    """Parse a Retry-After value as seconds, or return None if it is not a plain number."""
    text = str(value)
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    return None
