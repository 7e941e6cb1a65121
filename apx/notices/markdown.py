"""A model's Markdown, turned into formatting without losing a word."""

import re
from collections.abc import Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from apx.notices.formatted import Formatted, Span, Style

_STYLES: dict[str, Style] = {
    "strong": "bold",
    "heading": "bold",
    "em": "italic",
    "s": "strikethrough",
    "blockquote": "blockquote",
}
_WEB_ADDRESS = re.compile(r"https?://[a-z0-9-]+(\.[a-z0-9-]+)+(:[0-9]+)?([/?#]\S*)?", re.IGNORECASE)
_FENCE_WITH_LANGUAGE = re.compile(r"(```|~~~) ?[\w+#-]+$", re.MULTILINE)


def from_markdown(source: str) -> Formatted:
    """Whatever cannot be shown with every word in it is shown as it was written."""
    # Beside a line that starts with a plus, a minus means "removed" or "down", and is no bullet.
    writer = _Writer(keeps_signs=bool(re.search(r"(?m)^ *\+ ", source)))
    # A backslash before a letter shows a Windows path or a pattern, whose other backslashes are not escapes either.
    writer.blocks(_parser(escapes=not re.search(r"\\[A-Za-z]", source)).parse(source))
    result = writer.result()
    shown = _words(" ".join([result.text, *(span.url for span in result.spans)]))
    is_whole = result.text.strip() and _words(_FENCE_WITH_LANGUAGE.sub("", source)) <= shown
    return result if is_whole else Formatted(source)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:  # noqa: N802
        """An address is shown as it was written."""
        return url


@cache
def _parser(*, escapes: bool) -> MarkdownIt:
    """The rules that are off would swallow text: `<d>`, `&copy;`, `[1]: a note`."""
    off = ["entity", "reference", "autolink", *(() if escapes else ("escape",))]
    return _Parser("commonmark", {"html": False}).enable("strikethrough").disable(off)


class _Writer:
    def __init__(self, *, keeps_signs: bool) -> None:
        self._keeps_signs = keeps_signs
        self._pieces: list[str] = []
        self._length = 0
        self._spans: list[Span] = []
        self._starts: list[int] = []
        self._depth = 0
        self._line = 0
        self._is_block_begun = False

    def result(self) -> Formatted:
        spans = sorted(self._spans, key=lambda span: (span.start, -span.end))
        return Formatted("".join(self._pieces), tuple(spans))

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
        """A block starts a line, after an empty one if the source has one."""
        if self._length and not self._is_block_begun and token.map:
            self._write("\n\n" if token.map[0] > self._line else "\n")
        self._is_block_begun = token.nesting > 0
        if token.map:
            self._line = token.map[0 if token.nesting else 1]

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
        return f"{item.info}{item.markup} " if item.info or self._keeps_signs else "• "

    def _inline(self, tokens: Sequence[Token]) -> None:
        opened: list[tuple[Token, bool]] = []
        for token in tokens:
            if token.nesting > 0:
                opened.append((token, self._is_literal(token)))
                self._write(token.markup if opened[-1][1] else "")
                self._starts.append(self._length)
            elif token.nesting < 0:
                self._close_inline(*opened.pop())
            elif token.type == "code_inline":
                self._write_styled(token.content, "code")
            elif token.type == "image":
                self._write(f"{token.content} ({token.attrs['src']})")
            else:
                self._write("\n" if token.type.endswith("break") else token.content)

    def _is_literal(self, token: Token) -> bool:
        """In `2*3*4`, `logs/*/old/*` and `__init__`, the marks are part of what is said."""
        before = self._pieces[-1][-1] if self._pieces else ""
        return token.markup == "__" or (token.markup.startswith("*") and bool(re.fullmatch("[A-Za-z0-9/]", before)))

    def _close_inline(self, opening: Token, is_literal: bool) -> None:
        if is_literal:
            self._starts.pop()
            self._write(opening.markup)
        elif opening.type != "link_open":
            self._close(opening.type.removesuffix("_open"))
        elif (start := self._starts.pop()) < self._length and _WEB_ADDRESS.fullmatch(str(opening.attrs["href"])):
            self._spans.append(Span(start, self._length, "link", str(opening.attrs["href"])))
        else:
            self._write(f" ({opening.attrs['href']})")

    def _close(self, name: str) -> None:
        if name in _STYLES and (start := self._starts.pop()) < self._length:
            self._spans.append(Span(start, self._length, _STYLES[name]))

    def _write_styled(self, text: str, style: Style) -> None:
        if text:
            self._spans.append(Span(self._length, self._length + len(text), style))
            self._write(text)

    def _write(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._length += len(text)
