"""Fetching a web page as text."""

import asyncio

import httpx2

from apx.agents.worker.protocol import FetchedPage
from apx.errors import ApxError
from apx.parsers.client import parse
from apx.system.http import read_body
from apx.worker import http

MAX_PAGE_BYTES = 5 * 1024 * 1024
TIMEOUT = 30.0


async def fetch(url: str) -> FetchedPage:
    try:
        async with asyncio.timeout(TIMEOUT), http.client() as client, client.stream("GET", url) as response:
            if response.next_request:
                return FetchedPage(redirect_url=str(response.next_request.url))
            if not response.is_success:
                raise ApxError(f"The server answered {response.status_code} {response.reason_phrase}.")
            body = await read_body(response.aiter_bytes(), MAX_PAGE_BYTES)
            if body is None:
                raise ApxError(f"The page is too large: the limit is {MAX_PAGE_BYTES // 2**20} MiB.")
            text = body.decode(response.encoding or "utf-8", errors="replace")
    except TimeoutError:
        raise ApxError(f"The page did not arrive within {TIMEOUT:.0f} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise ApxError(f"The page could not be fetched: {http.root_cause(error)}") from None
    if "\0" in text:
        raise ApxError("That is not text.")
    if "html" in response.headers.get("content-type", ""):
        # The markup would cost several times as many tokens.
        text = await asyncio.to_thread(parse, "linked_text", body, charset=response.charset_encoding)
    return FetchedPage(text)
