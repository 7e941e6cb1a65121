"""HTML as plain text, with a line for each block."""

import contextlib
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_INVISIBLE = {"script", "style", "svg", "template", "noscript", "iframe", "head"}
_MAX_LINK_LENGTH = 500
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl", "dt", "fieldset"),
    *("figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main"),
    *("nav", "ol", "option", "p", "pre", "section", "summary", "table", "tr", "ul"),
}


def parse_html(content: bytes, charset: str | None) -> LexborHTMLParser:
    try:
        if charset:
            return LexborHTMLParser(decode_text(content, charset))
        return LexborHTMLParser(content, encoding=True)
    except SelectolaxError as error:
        # Any text is some HTML document, so the parser fails only when it cannot allocate.
        raise MemoryError from error


def decode_text(content: bytes, charset: str) -> str:
    # On the web, these two names mean Windows-1252.
    if charset.lower() in ("iso-8859-1", "us-ascii"):
        charset = "cp1252"
    with contextlib.suppress(LookupError):
        return content.decode(charset, errors="replace")
    return content.decode(errors="replace")


def text_of(root: LexborNode, *, with_links: bool = False) -> str:
    """Return the text that a reader sees in an element. How its source is wrapped and indented makes no difference."""
    pieces = []
    pending: list[tuple[LexborNode | str, bool]] = [(root, False)]
    while pending:
        node, keeps_lines = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.is_text_node:
            text = node.text_content or ""
            pieces.append(text if keeps_lines else text.replace("\n", " "))
        elif node is root or node.tag not in _INVISIBLE:
            if node.tag in _BLOCKS:
                pieces.append("\n")
                pending.append(("\n", False))
            elif node.tag in ("td", "th"):
                pending.append((" | ", False))
            elif with_links and node.tag == "a":
                pending.append((_link_target(node), False))
            children = list(node.iter(include_text=True))
            pending += [(child, keeps_lines or node.tag == "pre") for child in reversed(children)]
    lines = [" ".join(line.split()).removesuffix("|").rstrip() for line in "".join(pieces).split("\n")]
    return "\n".join(line for line in lines if line)


def _link_target(link: LexborNode) -> str:
    address = "".join((link.attributes.get("href") or "").strip().splitlines())
    if not address or address.startswith("#") or len(address) > _MAX_LINK_LENGTH:
        return ""
    return f" ({address}) "


def strip_markup(html: str) -> str:
    body = LexborHTMLParser(html).body
    return text_of(body) if body else ""


def title_of(document: LexborHTMLParser) -> str:
    """Return a page's title or, if it has none, its first heading."""
    node = document.css_first("head > title") or document.css_first("h1")
    return " ".join(node.text().split()) if node else ""


def absolute_link(base: str, link: str) -> str:
    with contextlib.suppress(ValueError):
        return urljoin(base, link)
    return link
