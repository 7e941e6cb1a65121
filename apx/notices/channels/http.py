"""Calling a service, and telling a request that never left from one that may have arrived."""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx2

from apx.notices.channels.transport import Failure, SendError
from apx.notices.format.parts import File
from apx.system.http import blocking_client, parse_retry_after
from apx.system.threads import in_thread

CONNECT_TIMEOUT = 10.0
READ_TIMEOUT = 30.0
# A response that trickles in would never trip the connect or read timeout.
_TOTAL_TIMEOUT = 90.0
_NOT_SENT_ERRORS = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.WriteTimeout)
_INVALID_REQUEST_ERRORS = (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError, UnicodeEncodeError)


class Response(NamedTuple):
    status: int
    body: dict[str, Any]
    """Empty when it is not a JSON object, as from a proxy."""
    retry_after: float | None


async def request(
    service: str,
    url: str,
    payload: Mapping[str, object] | None,
    headers: Mapping[str, str] | None = None,
    files: Mapping[str, File] | None = None,
    *,
    wait: float = 0,
) -> Response:
    """Post JSON or, with `files`, a multipart form. With no payload, get. Raises SendError if no response comes.

    Each call opens a new connection, because a stale one would make a plain failure look like a possible delivery.
    `wait` is how long the service has been asked to hold back its response.
    """

    def exchange() -> httpx2.Response:
        with _client(wait) as client:
            if payload is None:
                return client.get(url, headers=headers)
            if files:
                uploads = {field: (file.name, file.content) for field, file in files.items()}
                return client.post(url, data=payload, files=uploads, headers=headers)
            return client.post(url, json=payload, headers=headers)

    try:
        async with asyncio.timeout(_TOTAL_TIMEOUT + wait):
            response = await in_thread(exchange)
    except _NOT_SENT_ERRORS as error:
        raise SendError(Failure.TRANSIENT, f"{service} cannot be reached: {str(error) or 'timed out'}") from None
    except _INVALID_REQUEST_ERRORS:
        raise SendError(Failure.PERMANENT, f"the token or address for {service} holds a stray character") from None
    except (httpx2.HTTPError, TimeoutError):
        raise SendError(Failure.UNKNOWN, f"{service} took the request and did not answer") from None
    retry_after = parse_retry_after(response.headers.get("retry-after"))
    return Response(response.status_code, _json_object(response), retry_after)


def _json_object(response: httpx2.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _client(wait: float) -> httpx2.Client:
    try:
        return blocking_client(httpx2.Timeout(READ_TIMEOUT + wait, connect=CONNECT_TIMEOUT))
    except (ValueError, ImportError, OSError, httpx2.InvalidURL):
        raise SendError(Failure.TRANSIENT, "the proxy or certificate variables cannot be used: check them") from None
