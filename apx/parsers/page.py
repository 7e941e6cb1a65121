"""The text of a web page, or of the parts that a selector picks."""

import contextlib
import re

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from apx.errors import ApxError
from apx.parsers.limits import check_text_length
from apx.parsers.markup import text_of, title_of
from apx.system.text import one_line

# What error pages, maintenance pages and checks for robots call themselves. Only a short page is taken for one.
_ERROR_TITLE = re.compile(
    r"""^(http\ )?(error\ )?(40[0-9]|429|5[0-2][0-9])\s*($|[-:|]|error) | ^error\s*($|[-:|]) | \bnot\ found\b
    | \bforbidden\b | \baccess\ denied\b | \b(server|database|application)\ error\b | \bbad\ gateway\b
    | \b(service|temporarily)\ unavailable\b | \bgateway\ time-?out\b | \btoo\ many\ requests\b
    | (^|\b(under|for|site)\ )maintenance(\ mode)?\s*($|[-:|]) | \bbe\ (right\ back|back\ soon)\b
    | ^just\ a\ moment | ^attention\ required | \bsomething\ went\ wrong\b""",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_ERROR_PAGE_LENGTH = 1500


def parse(content: bytes, url: str, media_type: str, charset: str | None, select: str | None) -> str:
    is_html = "html" in media_type or (not media_type and content.lstrip().startswith(b"<"))
    if select or is_html:
        text = _html_text(_document(content, charset), select)
    elif content.startswith(b"%PDF-"):
        from apx.parsers import pdf

        text = pdf.parse(content)
    else:
        text = _decode(content, charset or "utf-8-sig").replace("\r\n", "\n").strip()
    if "\0" in text:
        raise ApxError(f"It is not text, but {media_type or 'binary data'}.")
    if not text:
        raise ApxError("It has no text. A page that JavaScript fills in needs a `pre` that runs a browser.")
    check_text_length(len(text))
    return text


def _document(content: bytes, charset: str | None) -> LexborHTMLParser:
    try:
        if charset:
            return LexborHTMLParser(_decode(content, charset))
        return LexborHTMLParser(content, encoding=True)
    except SelectolaxError as error:
        # Any text is some HTML document, so the parser fails only when it cannot allocate.
        raise MemoryError from error


def _decode(content: bytes, charset: str) -> str:
    # On the web, these two names mean Windows-1252.
    if charset.lower() in ("iso-8859-1", "us-ascii"):
        charset = "cp1252"
    with contextlib.suppress(LookupError):
        return content.decode(charset, errors="replace")
    return content.decode(errors="replace")


def _html_text(document: LexborHTMLParser, select: str | None) -> str:
    title = one_line(title_of(document))
    if select:
        return _selected_text(document, select, title)
    text = text_of(document.body) if document.body else ""
    heading = document.css_first("h1")
    for name in (title, one_line(heading.text()) if heading else ""):
        if len(text) <= _MAX_ERROR_PAGE_LENGTH and _ERROR_TITLE.search(name):
            raise ApxError(f"The server sent an error page, “{name}”. If it is the one to watch, set `select: body`.")
    return text


def _selected_text(document: LexborHTMLParser, select: str, title: str) -> str:
    try:
        nodes = document.css(select)
    except SelectolaxError:
        raise ApxError(f"`{select}` is not a CSS selector.") from None
    texts = []
    length = 0
    for node in nodes:
        texts.append(text_of(node))
        length += len(texts[-1])
        check_text_length(length)
    if not length:
        page = f"the page “{title}”" if title else "the page"
        raise ApxError(f"`{select}` matches {'no text' if nodes else 'nothing'} in {page}.")
    return "\n".join(text for text in texts if text)
