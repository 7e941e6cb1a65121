"""Fetching a web page as text."""

import asyncio
import html
import re

import httpx2

from apx.agents.protocol import Page
from apx.errors import ApxError
from apx.worker import web

LARGEST_PAGE = 5 * 1024 * 1024
TIMEOUT = 30.0
# These take one pass whatever the page holds, which the standard library's parser does not promise.
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style|svg|template)\b.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(r"<(/?[a-zA-Z!][a-zA-Z0-9]*+)([^<>]*+)>")
_LINK = re.compile(r"""\shref=["']([^"'#][^"']{0,500})["']""")
_BLOCKS = {"p", "div", "br", "li", "tr", "title", "section", "article", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}


async def fetch(url: str) -> Page:
    try:
        async with asyncio.timeout(TIMEOUT), web.client() as client, client.stream("GET", url) as response:
            if response.next_request:
                return Page(moved_to=str(response.next_request.url))
            if not response.is_success:
                raise ApxError(f"The server answered {response.status_code} {response.reason_phrase}.")
            text = (await _body(response)).decode(response.encoding or "utf-8", errors="replace")
    except TimeoutError:
        raise ApxError(f"The page did not arrive within {TIMEOUT:.0f} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise ApxError(f"The page could not be fetched: {web.cause_of(error)}") from None
    if "\0" in text:
        raise ApxError("That is not text.")
    is_html = "html" in response.headers.get("content-type", "")
    return Page(await asyncio.to_thread(text_of, text) if is_html else text)


def text_of(page: str) -> str:
    """Its words and links. The markup would cost several times their tokens."""
    text = html.unescape(_TAG.sub(_in_place_of, _UNSEEN.sub("", page)))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _in_place_of(tag: re.Match[str]) -> str:
    name = tag[1].lower()
    if name == "a" and (link := _LINK.search(tag[2])):
        return f" ({link[1]}) "
    return "\n" if name.lstrip("/") in _BLOCKS else " " if name in ("td", "th") else ""


async def _body(response: httpx2.Response) -> bytearray:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > LARGEST_PAGE:
            raise ApxError(f"The page is too large: the limit is {LARGEST_PAGE // 2**20} MiB.")
    return body
