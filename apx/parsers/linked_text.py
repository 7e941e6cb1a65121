"""A web page as an agent reads it: its title, its text and where its links lead."""

from apx.parsers.markup import parse_html, text_of


def parse(content: bytes, charset: str | None) -> str:
    document = parse_html(content, charset)
    parts = (document.css_first("head > title"), document.body)
    return "\n".join(text_of(part, with_links=True) for part in parts if part).strip()
