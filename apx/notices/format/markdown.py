"""A model's Markdown, turned into formatting without losing a word."""

import re
from collections.abc import Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from apx.notices.format.rich_text import RichText, Span, Style

_STYLES: dict[str, Style] = {
    "strong": "bold",
    "heading": "bold",
    "em": "italic",
    "s": "strikethrough",
    "blockquote": "blockquote",
}
WEB_URL = re.compile(r"https?://[a-z0-9-]+(\.[a-z0-9-]+)+(:[0-9]+)?([/?#]\S*)?", re.IGNORECASE)
_FENCE_WITH_LANGUAGE = re.compile(r"(```|~~~) ?[\w+#-]+$", re.MULTILINE)


def from_markdown(source: str) -> RichText:
    """Convert Markdown to formatted text. If that would lose a word, return the source as it was written."""
    # Beside a line that starts with a plus, a minus means "removed" or "down", and is no bullet.
    writer = _Writer(keeps_signs=bool(re.search(r"(?m)^ *\+ ", source)))
    # A backslash before a letter shows a Windows path or a pattern, whose other backslashes are not escapes either.
    parser = _parser(escapes=not re.search(r"\\[A-Za-z]", source))
    writer.blocks(parser.parse(source))
    result = writer.result()
    urls = [span.url for span in result.spans]
    shown_words = _words(" ".join([result.text, *urls]))
    source_words = _words(_FENCE_WITH_LANGUAGE.sub("", source))
    if result.text.strip() and source_words <= shown_words:
        return result
    return RichText(source)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:  # noqa: N802
        """Leave a URL as it was written."""
        return url


@cache
def _parser(*, escapes: bool) -> MarkdownIt:
    """Build a parser without the rules that would swallow text such as `<d>`, `&copy;` and `[1]: a note`."""
    disabled = ["entity", "reference", "autolink"]
    if not escapes:
        disabled.append("escape")
    return _Parser("commonmark", {"html": False}).enable("strikethrough").disable(disabled)


class _Writer:
    """Builds text and its spans from markdown-it's tokens."""

    def __init__(self, *, keeps_signs: bool) -> None:
        self._keeps_signs = keeps_signs
        self._pieces: list[str] = []
        self._length = 0
        self._spans: list[Span] = []
        self._starts: list[int] = []
        self._depth = 0
        self._line = 0
        self._at_block_start = False

    def result(self) -> RichText:
        spans = sorted(self._spans, key=lambda span: (span.start, -span.end))
        return RichText("".join(self._pieces), tuple(spans))

    def blocks(self, tokens: Sequence[Token]) -> None:
        for token in tokens:
            name = token.type.rpartition("_")[0]
            if name in ("bullet_list", "ordered_list"):
                self._depth += token.nesting
            elif token.nesting < 0:
                self._close(name)
            else:
                self._begin_block(token)
                self._block(name, token)

    def _begin_block(self, token: Token) -> None:
        """Start a new line for a block, after an empty line if the source has one."""
        if self._length and not self._at_block_start and token.map:
            self._write("\n\n" if token.map[0] > self._line else "\n")
        self._at_block_start = token.nesting > 0
        if token.map:
            first_line, end_line = token.map
            self._line = first_line if token.nesting else end_line

    def _block(self, name: str, token: Token) -> None:
        if name == "list_item":
            self._write("    " * (self._depth - 1) + self._bullet(token))
        elif name in _STYLES:
            self._starts.append(self._length)
        elif token.type in ("fence", "code_block"):
            self._write_styled(token.content.rstrip("\n"), "pre")
        elif token.type == "hr":
            self._write("———")
        elif token.children:
            self._inline(token.children)

    def _bullet(self, item: Token) -> str:
        if item.info or self._keeps_signs:
            return f"{item.info}{item.markup} "
        return "• "

    def _inline(self, tokens: Sequence[Token]) -> None:
        opened: list[tuple[Token, bool]] = []
        for token in tokens:
            if token.nesting > 0:
                is_literal = self._is_literal(token)
                opened.append((token, is_literal))
                if is_literal:
                    self._write(token.markup)
                self._starts.append(self._length)
            elif token.nesting < 0:
                self._close_inline(*opened.pop())
            elif token.type == "code_inline":
                self._write_styled(token.content, "code")
            elif token.type == "image":
                self._write(f"{token.content} ({token.attrs['src']})")
            elif token.type.endswith("break"):
                self._write("\n")
            else:
                self._write(token.content)

    def _is_literal(self, token: Token) -> bool:
        """Return whether emphasis marks are part of the text, as in `2*3*4`, `logs/*/old/*` and `__init__`."""
        if token.markup == "__":
            return True
        if not token.markup.startswith("*") or not self._pieces:
            return False
        previous_character = self._pieces[-1][-1]
        return bool(re.fullmatch("[A-Za-z0-9/]", previous_character))

    def _close_inline(self, opening: Token, is_literal: bool) -> None:
        if is_literal:
            self._starts.pop()
            self._write(opening.markup)
        elif opening.type != "link_open":
            self._close(opening.type.removesuffix("_open"))
        else:
            self._close_link(str(opening.attrs["href"]))

    def _close_link(self, url: str) -> None:
        start = self._starts.pop()
        if start < self._length and WEB_URL.fullmatch(url):
            self._spans.append(Span(start, self._length, "link", url))
        else:
            self._write(f" ({url})")

    def _close(self, name: str) -> None:
        if name not in _STYLES:
            return
        start = self._starts.pop()
        if start < self._length:
            self._spans.append(Span(start, self._length, _STYLES[name]))

    def _write_styled(self, text: str, style: Style) -> None:
        if text:
            self._spans.append(Span(self._length, self._length + len(text), style))
            self._write(text)

    def _write(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._length += len(text)
