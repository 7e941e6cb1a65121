"""Posting to a service, and telling a request that never left from one that may have arrived.

It uses urllib, because httpx2 would stay in the idle daemon's memory at three times the size.
"""

import asyncio
import json
import os
import ssl
import urllib.request
from collections.abc import Mapping
from functools import cache
from http.client import HTTPException, InvalidURL
from typing import Any, NamedTuple
from urllib.error import URLError
from urllib.request import HTTPHandler, HTTPSHandler, ProxyHandler, Request, UnknownHandler

import truststore

from apx.notices.channels.transport import SendError, Trouble
from apx.system.threads import in_thread

PATIENCE = 30.0
# An answer that trickles in would outlast that.
_WHOLE_EXCHANGE = 90.0
_LARGEST_ANSWER = 8 * 1024 * 1024
_HEADERS = {"Content-Type": "application/json", "User-Agent": "apx"}


class Answer(NamedTuple):
    status: int
    body: dict[str, Any]
    """Empty when it is not a JSON object, as from a proxy."""
    retry_after: float | None


async def post(service: str, url: str, payload: object, headers: Mapping[str, str] | None = None) -> Answer:
    """A fresh connection each time: one that went stale would make a plain failure look like a doubtful one."""
    try:
        request = Request(url, json.dumps(payload).encode(), {**_HEADERS, **(headers or {})})
        async with asyncio.timeout(_WHOLE_EXCHANGE):
            return await in_thread(lambda: _exchange(request))
    # urllib wraps what goes wrong until the whole request is written, and nothing after.
    except URLError as error:
        raise SendError(Trouble.PASSING, f"{service} cannot be reached: {error.reason}") from None
    except (InvalidURL, ValueError):
        raise SendError(Trouble.REFUSED, f"the token or address for {service} holds a stray character") from None
    except (HTTPException, OSError):
        raise SendError(Trouble.UNSURE, f"{service} took the request and did not answer") from None


def seconds(value: object) -> float | None:
    return float(str(value)) if str(value).replace(".", "", 1).isdecimal() else None


def _exchange(request: Request) -> Answer:
    with _opener(request).open(request, timeout=PATIENCE) as response:
        body = _object_in(response.read(_LARGEST_ANSWER))
        return Answer(response.status, body, seconds(response.headers["retry-after"]))


def _object_in(content: bytes) -> dict[str, Any]:
    try:
        body = json.loads(content)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _opener(request: Request) -> urllib.request.OpenerDirector:
    """It follows no redirect, which would hand the token to another host."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(ProxyHandler(_proxy_for(request)))
    opener.add_handler(HTTPSHandler(context=_trust()) if request.type == "https" else HTTPHandler())
    opener.add_handler(UnknownHandler())
    return opener


def _proxy_for(request: Request) -> dict[str, str]:
    proxies = urllib.request.getproxies()
    if not (proxy := proxies.get(request.type) or proxies.get("all")) or urllib.request.proxy_bypass(request.host):
        return {}
    # urllib would speak plain HTTP to any other kind, password and all.
    if "://" in proxy and not proxy.lower().startswith("http://"):
        raise SendError(Trouble.PASSING, "the proxy variables must name an http:// proxy")
    return {request.type: proxy}


@cache
def _trust() -> ssl.SSLContext:
    """One for all sends: each holds a megabyte of certificates."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
