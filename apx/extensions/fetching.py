"""Carrying out a plugin's `api.fetch`."""

import asyncio
import socket
import ssl
from dataclasses import dataclass, replace
from functools import cache
from ipaddress import ip_address

import httpx2

from apx import __version__
from apx.errors import ApxError
from apx.extensions.addresses import AddressRule

LARGEST_RESPONSE = 20 * 2**20
MOST_REDIRECTS = 10
TIMEOUT = 30.0

_CONNECTING = 10.0
_OURS_TO_SET = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "expect", "accept-encoding"}
_CREDENTIALS = {"authorization", "proxy-authorization", "cookie"}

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
            for hops in range(MOST_REDIRECTS + 1):
                response = await _exchange(request, may_reach)
                if request.redirect == "manual" or not (following := _redirected(request, response)):
                    return replace(response, redirected=bool(hops))
                request = following
    except TimeoutError:
        raise FetchError(f"The fetch took more than {TIMEOUT:.0f} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, TypeError, OverflowError) as error:
        raise FetchError(f"The fetch failed: {str(error) or type(error).__name__}") from None
    raise FetchError(f"The fetch was redirected more than {MOST_REDIRECTS} times.")


def _redirected(request: Request, response: Response) -> Request | None:
    """The request that follows, by the rules of the web's `fetch`."""
    location = dict(response.headers).get("location")
    if response.status not in (301, 302, 303, 307, 308) or not location:
        return None
    if request.redirect == "error":
        raise FetchError("The fetch was redirected.")
    old = httpx2.URL(request.url)
    new = old.join(location)
    dropped = set() if (old.scheme, old.netloc) == (new.scheme, new.netloc) else _CREDENTIALS
    if (response.status == 303 and request.method != "HEAD") or (response.status < 303 and request.method == "POST"):
        request, dropped = replace(request, method="GET", body=b""), dropped | {"content-type"}
    return replace(request, url=str(new), headers=tuple(h for h in request.headers if h[0].lower() not in dropped))


async def _exchange(request: Request, may_reach: AddressRule) -> Response:
    url = httpx2.URL(request.url)
    if url.scheme not in ("http", "https") or not url.host:
        raise FetchError("A plugin can fetch only http:// and https:// addresses.")
    *others, last = await _addresses(url.raw_host.decode(), may_reach)
    for address in others:
        try:
            return await _exchange_with(address, url, request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            continue
    return await _exchange_with(last, url, request)


async def _addresses(host: str, may_reach: AddressRule) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    if allowed := [str(place[0]) for *_, place in found if may_reach(ip_address(place[0]))]:
        return allowed
    raise FetchError(f"{host} is not a public address: a plugin cannot reach this machine or a private network.")


async def _exchange_with(address: str, url: httpx2.URL, request: Request) -> Response:
    """Dials the address that was checked, never the name, which could resolve differently a second time."""
    headers = httpx2.Headers({"host": url.netloc.decode(), "accept-encoding": "identity"})
    headers["user-agent"] = f"apx/{__version__}"
    headers.update([(name, value) for name, value in request.headers if name.lower() not in _OURS_TO_SET])
    outgoing = httpx2.Request(
        request.method,
        url.copy_with(host=address),
        headers=headers,
        content=request.body or None,
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECTING}},
    )
    # A bare transport uses no proxy, follows no redirect and logs no URL.
    async with httpx2.AsyncHTTPTransport(verify=_trusted_authorities()) as transport:
        incoming = await transport.handle_async_request(outgoing)
        body = bytearray()
        async for chunk in incoming.aiter_raw():
            body += chunk
            if len(body) > LARGEST_RESPONSE:
                raise FetchError(f"The response is larger than {LARGEST_RESPONSE >> 20} MiB.")
    received = tuple((name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in incoming.headers.raw)
    return Response(str(url), incoming.status_code, incoming.reason_phrase, received, bytes(body))


@cache
def _trusted_authorities() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
