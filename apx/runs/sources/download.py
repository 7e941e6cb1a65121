"""One GET request, with limits on its size, its time and where it may be redirected."""

import contextlib
import ipaddress
import socket
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

import httpx2

from apx import __version__
from apx.errors import ApxError
from apx.parsers.limits import LimitError
from apx.system.http import blocking_client, parse_retry_after

MAX_BODY_BYTES = 16 * 2**20
TIMEOUT = 30
TOO_SLOW = f"It did not arrive within {TIMEOUT} seconds."
_MAX_REDIRECTS = 10
# httpx2 unpacks a MiB at a time, so the limit on size holds for a compressed body too.
_HEADERS = {"user-agent": f"apx/{__version__}", "accept-encoding": "gzip"}


class StatusError(ApxError):
    def __init__(self, response: httpx2.Response) -> None:
        status = f"{response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}"
        super().__init__(f"The server answered {status.strip()}.")
        self.retry_after = _seconds_to_wait(response.headers.get("retry-after", ""), time.time())


@dataclass(frozen=True)
class Download:
    url: str
    body: bytes
    media_type: str
    charset: str | None
    etag: str | None
    modified: str | None


def download(url: str, headers: Mapping[str, str], conditions: Mapping[str, str]) -> Download | None:
    """Fetch an address, or return None if `conditions` show that it has not changed. It blocks."""
    deadline = time.monotonic() + TIMEOUT
    try:
        first = target = httpx2.URL(url)
        with blocking_client(TIMEOUT) as client:
            for _ in range(_MAX_REDIRECTS + 1):
                sent = httpx2.Headers({**_HEADERS, **conditions}, encoding="utf-8")
                if may_get_headers(first, target):
                    sent.update(httpx2.Headers(headers, encoding="utf-8"))
                with client.stream("GET", target, headers=sent) as response:
                    if response.status_code == httpx2.codes.NOT_MODIFIED and conditions:
                        return None
                    if not response.next_request:
                        return _read(response, deadline)
                    target = response.next_request.url
                if target.host != first.host and leads_inside(_addresses(first.host), _addresses(target.host)):
                    raise ApxError(f"It redirects to {target.host}, which is on a private network.")
    except httpx2.TimeoutException:
        raise ApxError(TOO_SLOW) from None
    except httpx2.LocalProtocolError:
        # The library's message quotes the header, which may be a secret.
        raise ApxError("A value in `headers` has a character that cannot be sent.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise ApxError(f"It could not be fetched: {str(error).rstrip('.') or type(error).__name__}.") from None
    raise ApxError(f"It redirects more than {_MAX_REDIRECTS} times.")


def may_get_headers(first: httpx2.URL, target: httpx2.URL) -> bool:
    """Say whether the routine's headers, which may be secrets, follow a redirect: only to the same server."""
    return (target.host, target.port) == (first.host, first.port) and target.scheme in (first.scheme, "https")


def leads_inside(first: Iterable[str], target: Iterable[str]) -> bool:
    """Say whether a redirect between hosts with these IP addresses goes from the internet to a private network."""
    is_first_public = all(ipaddress.ip_address(address).is_global for address in first)
    return is_first_public and not all(ipaddress.ip_address(address).is_global for address in target)


def _addresses(host: str) -> list[str]:
    with contextlib.suppress(OSError):
        return [str(info[4][0]) for info in socket.getaddrinfo(host, None)]
    return []


def _read(response: httpx2.Response, deadline: float) -> Download:
    if not response.is_success:
        raise StatusError(response)
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise LimitError(f"It is too large: the limit is {MAX_BODY_BYTES // 2**20} MiB.")
        if time.monotonic() > deadline:
            raise ApxError(TOO_SLOW)
    if not body.strip():
        raise ApxError("The server's answer is empty.")
    return Download(
        url=str(response.url.copy_with(userinfo=b"")),
        body=bytes(body),
        media_type=response.headers.get("content-type", "").partition(";")[0].strip().lower(),
        charset=response.charset_encoding,
        etag=response.headers.get("etag"),
        modified=response.headers.get("last-modified"),
    )


def _seconds_to_wait(retry_after: str, now: float) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        if date:
            return max(mktime_tz(date) - now, 0)
    return parse_retry_after(retry_after) or 0
