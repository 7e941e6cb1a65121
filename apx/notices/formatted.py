"""Text with its formatting kept beside it, so that nothing in the text can ever be taken for markup."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import Literal, NamedTuple

Style = Literal["bold", "italic", "strikethrough", "code", "pre", "blockquote", "link"]

_LINE = re.compile(".+")
_JOINER = "\u200d"
_FLAG_HALVES = "".join(map(chr, range(0x1F1E6, 0x1F200)))


class Span(NamedTuple):
    start: int
    end: int
    style: Style
    url: str = ""


@dataclass(frozen=True)
class Formatted:
    text: str
    spans: tuple[Span, ...] = ()
    """In the order of their starts."""
    subject: str = ""
    """For services that show one, such as mail."""

    def plain(self) -> "Formatted":
        """Without formatting. What would change the meaning by its absence is written out."""
        pieces, done = [], 0
        for place, mark in sorted(mark for span in self.spans for mark in self._marks(span)):
            pieces += [self.text[done:place], mark]
            done = place
        return Formatted("".join(pieces) + self.text[done:], (), self.subject)

    def _marks(self, span: Span) -> list[tuple[int, str]]:
        if span.style == "strikethrough":
            return [(span.start, "~~"), (span.end, "~~")]
        if span.style == "blockquote":
            lines = _LINE.finditer(self.text, span.start, span.end)
            return [(line.start(), "> ") for line in lines]
        is_hidden = span.url and span.url != self.text[span.start : span.end]
        return [(span.end, f" ({span.url})")] if is_hidden else []


def styled(text: str, style: Style) -> Formatted:
    return Formatted(text, (Span(0, len(text), style),))


def joined(pieces: Iterable[Formatted], separator: str, subject: str = "") -> Formatted:
    texts, spans, offset = [], list[Span](), 0
    for piece in pieces:
        texts.append(piece.text)
        spans += (span._replace(start=span.start + offset, end=span.end + offset) for span in piece.spans)
        offset += len(piece.text) + len(separator)
    return Formatted(separator.join(texts), tuple(spans), subject)


def units(text: str) -> int:
    """Its length in UTF-16, which is how the services count."""
    return len(text.encode("utf-16-le")) // 2


def split(whole: Formatted, most_units: int, most_spans: int = 100) -> Iterator[Formatted]:
    """Cuts at a paragraph, line or word where one is near. Parts that would be blank are left out."""
    text, start, upcoming, inside = whole.text, 0, 0, list[Span]()
    while start < len(text):
        fitting = text[start : start + most_units].encode("utf-16-le")[: 2 * most_units]
        end = start + len(fitting.decode("utf-16-le", "ignore"))
        if (one_too_many := upcoming + most_spans - len(inside)) < len(whole.spans):
            end = min(end, max(whole.spans[one_too_many].start, start + 1))
        if end < len(text):
            end = _best_cut(text, start, end)
        while upcoming < len(whole.spans) and whole.spans[upcoming].start < end:
            inside.append(whole.spans[upcoming])
            upcoming += 1
        if text[start:end].strip():
            spans = (span._replace(start=max(span.start - start, 0), end=min(span.end, end) - start) for span in inside)
            yield Formatted(text[start:end], tuple(spans), whole.subject)
        start, inside = end, [span for span in inside if span.end > end]


def dump(parts: Iterable[Formatted]) -> str:
    return json.dumps([astuple(part) for part in parts])


def load(dumped: str) -> list[Formatted]:
    return [Formatted(text, tuple(map(Span._make, spans)), subject) for text, spans, subject in json.loads(dumped)]


def _best_cut(text: str, start: int, end: int) -> int:
    earliest = end - (end - start) // 8
    for gap in ("\n\n", "\n", " "):
        if (found := text.rfind(gap, earliest, end)) >= 0:
            return found + len(gap)
    return next((cut for cut in range(end, earliest, -1) if not _is_inside_a_character(text, start, cut)), end)


def _is_inside_a_character(text: str, start: int, cut: int) -> bool:
    """An accented letter, a family, a skin tone and a flag are each several code points."""
    before, after = text[cut - 1], text[cut]
    if after in _FLAG_HALVES:
        return (cut - start - len(text[start:cut].rstrip(_FLAG_HALVES))) % 2 == 1
    is_modifier = "\U0001f3fb" <= after <= "\U0001f3ff" or "\U000e0020" <= after <= "\U000e007f"
    return _JOINER in (before, after) or is_modifier or unicodedata.category(after).startswith("M")
