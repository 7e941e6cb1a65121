"""The HTTP client behind a plugin's `api.fetch`."""

import asyncio
import socket
from dataclasses import dataclass, replace
from ipaddress import ip_address

import httpx2

from apx.errors import ApxError
from apx.extensions.plugins.network_policy import AddressRule
from apx.system import http

MAX_RESPONSE_BYTES = 20 * 2**20
MAX_REDIRECTS = 10
TIMEOUT = 30.0

_CONNECT_TIMEOUT = 10.0
_RESERVED_HEADERS = {
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "expect",
    "accept-encoding",
}
_CREDENTIAL_HEADERS = {"authorization", "proxy-authorization", "cookie"}

Headers = tuple[tuple[str, str], ...]


class FetchError(ApxError):
    pass


@dataclass(frozen=True)
class Request:
    url: str
    method: str = "GET"
    headers: Headers = ()
    body: bytes = b""
    redirect: str = "follow"


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    reason: str
    headers: Headers
    body: bytes
    redirected: bool = False


async def fetch(request: Request, may_reach: AddressRule) -> Response:
    try:
        async with asyncio.timeout(TIMEOUT):
            for hops in range(MAX_REDIRECTS + 1):
                response = await _send(request, may_reach)
                next_request = _redirect_request(request, response)
                if next_request is None:
                    return replace(response, redirected=hops > 0)
                request = next_request
    except TimeoutError:
        raise FetchError(f"The fetch took more than {TIMEOUT:.0f} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, TypeError, OverflowError) as error:
        raise FetchError(f"The fetch failed: {str(error) or type(error).__name__}") from None
    raise FetchError(f"The fetch was redirected more than {MAX_REDIRECTS} times.")


def _redirect_request(request: Request, response: Response) -> Request | None:
    """Return the request that a redirect leads to, by the rules of the web's `fetch`, or None if there is none."""
    if request.redirect == "manual":
        return None
    location = dict(response.headers).get("location")
    if response.status not in (301, 302, 303, 307, 308) or not location:
        return None
    if request.redirect == "error":
        raise FetchError("The fetch was redirected.")
    old_url = httpx2.URL(request.url)
    new_url = old_url.join(location)
    dropped: set[str] = set()
    if (old_url.scheme, old_url.netloc) != (new_url.scheme, new_url.netloc):
        dropped |= _CREDENTIAL_HEADERS
    if _redirects_to_get(response.status, request.method):
        request = replace(request, method="GET", body=b"")
        dropped.add("content-type")
    headers = tuple((name, value) for name, value in request.headers if name.lower() not in dropped)
    return replace(request, url=str(new_url), headers=headers)


def _redirects_to_get(status: int, method: str) -> bool:
    if status == 303:
        return method != "HEAD"
    return status in (301, 302) and method == "POST"


async def _send(request: Request, may_reach: AddressRule) -> Response:
    url = httpx2.URL(request.url)
    if url.scheme not in ("http", "https") or not url.host:
        raise FetchError("A plugin can fetch only http:// and https:// addresses.")
    *others, last = await _resolve_allowed(url.raw_host.decode(), may_reach)
    for address in others:
        try:
            return await _send_to(address, url, request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            continue
    return await _send_to(last, url, request)


async def _resolve_allowed(host: str, may_reach: AddressRule) -> list[str]:
    resolved = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    allowed = [str(sockaddr[0]) for *_, sockaddr in resolved if may_reach(ip_address(sockaddr[0]))]
    if not allowed:
        raise FetchError(f"{host} is not a public address: a plugin cannot reach this machine or a private network.")
    return allowed


async def _send_to(address: str, url: httpx2.URL, request: Request) -> Response:
    """Send the request to the checked address, never to the name, which could resolve differently a second time."""
    headers = httpx2.Headers({"host": url.netloc.decode(), **http.UNCOMPRESSED_HEADERS})
    headers.update([(name, value) for name, value in request.headers if name.lower() not in _RESERVED_HEADERS])
    outgoing = httpx2.Request(
        request.method,
        url.copy_with(host=address),
        headers=headers,
        content=request.body or None,
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECT_TIMEOUT}},
    )
    async with http.direct_transport() as transport:
        incoming = await transport.handle_async_request(outgoing)
        body = await http.read_body(incoming.aiter_raw(), MAX_RESPONSE_BYTES)
    if body is None:
        raise FetchError(f"The response is larger than {MAX_RESPONSE_BYTES >> 20} MiB.")
    received = tuple((name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in incoming.headers.raw)
    return Response(str(url), incoming.status_code, incoming.reason_phrase, received, body)
