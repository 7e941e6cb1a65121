"""The text of a web page, or of the parts that a selector picks."""

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from apx.errors import ApxError
from apx.parsers.error_pages import require_ordinary_page
from apx.parsers.limits import check_text_length
from apx.parsers.markup import decode_text, parse_html, text_of, title_of
from apx.system.text import one_line


def parse(content: bytes, url: str, media_type: str, charset: str | None, select: str | None) -> str:
    is_html = "html" in media_type or (not media_type and content.lstrip().startswith(b"<"))
    if select or is_html:
        text = _html_text(parse_html(content, charset), select)
    elif content.startswith(b"%PDF-"):
        from apx.parsers import pdf

        text = pdf.parse(content)
    else:
        text = decode_text(content, charset or "utf-8-sig").replace("\r\n", "\n").strip()
    if "\0" in text:
        raise ApxError(f"It is not text, but {media_type or 'binary data'}.")
    if not text:
        raise ApxError("It has no text. A page that JavaScript fills in needs a `pre` that runs a browser.")
    check_text_length(len(text))
    return text


def _html_text(document: LexborHTMLParser, select: str | None) -> str:
    title = one_line(title_of(document))
    if select:
        return _selected_text(document, select, title)
    text = text_of(document.body) if document.body else ""
    require_ordinary_page(document, text)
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
