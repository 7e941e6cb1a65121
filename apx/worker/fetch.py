"""Fetching a web page as text."""

import asyncio
import html
import re

import httpx2

from apx.agents.worker.protocol import FetchedPage
from apx.errors import ApxError
from apx.system.http import read_body
from apx.worker import http

MAX_PAGE_BYTES = 5 * 1024 * 1024
TIMEOUT = 30.0
# These take one pass whatever the page holds, which the standard library's parser does not promise.
_INVISIBLE = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style|svg|template)\b.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(r"<(/?[a-zA-Z!][a-zA-Z0-9]*+)([^<>]*+)>")
_LINK = re.compile(r"""\shref=["']([^"'#][^"']{0,500})["']""")
_BLOCK_TAGS = {"p", "div", "br", "li", "tr", "title", "section", "article", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}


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
        text = await asyncio.to_thread(html_to_text, text)
    return FetchedPage(text)


def html_to_text(page: str) -> str:
    """Return the text and links of an HTML page. The markup would cost several times as many tokens."""
    visible = _INVISIBLE.sub("", page)
    text = html.unescape(_TAG.sub(_tag_replacement, visible))
    lines = [" ".join(line.split()) for line in text.split("\n")]
    return "\n".join(line for line in lines if line)


def _tag_replacement(tag: re.Match[str]) -> str:
    name = tag[1].lower()
    if name == "a":
        link = _LINK.search(tag[2])
        if link:
            return f" ({link[1]}) "
    if name.lstrip("/") in _BLOCK_TAGS:
        return "\n"
    if name in ("td", "th"):
        return " "
    return ""
