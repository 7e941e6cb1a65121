"""Whether a text is a CSS selector."""

from selectolax.lexbor import LexborHTMLParser, SelectolaxError


def parse(content: bytes) -> bool:
    try:
        LexborHTMLParser("<p>").css(content.decode())
    except SelectolaxError:
        return False
    return True
