"""Text with its formatting kept beside it, so that nothing in the text can ever be taken for markup."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

Style = Literal["bold", "italic", "strikethrough", "code", "pre", "blockquote", "link"]

_LINE = re.compile(".+")
_ZERO_WIDTH_JOINER = "\u200d"
_REGIONAL_INDICATORS = "".join(map(chr, range(0x1F1E6, 0x1F200)))


class Span(NamedTuple):
    start: int
    end: int
    style: Style
    url: str = ""


class ChatButton(NamedTuple):
    label: str
    data: str
    """What the service sends back when it is tapped."""
    has_own_row: bool = False


class Envelope(NamedTuple):
    """What goes with one part of a message. A channel uses as much of it as its service can."""

    notice_ids: Sequence[int] = ()
    buttons: Sequence[ChatButton] = ()
    is_silent: bool = False


@dataclass(frozen=True)
class RichText:
    text: str
    spans: tuple[Span, ...] = ()
    """The styled ranges, in the order of their starts."""
    subject: str = ""
    """The subject line, for services that show one, such as mail."""
    envelope: Envelope = field(default=Envelope(), compare=False)

    def plain(self) -> "RichText":
        """Return a copy without formatting, writing out what carries meaning: strikethrough, quotes and URLs."""
        marks = []
        for span in self.spans:
            marks.extend(self._marks(span))
        pieces = []
        copied_to = 0
        for position, mark in sorted(marks):
            pieces += [self.text[copied_to:position], mark]
            copied_to = position
        return RichText("".join(pieces) + self.text[copied_to:], (), self.subject)

    def _marks(self, span: Span) -> list[tuple[int, str]]:
        if span.style == "strikethrough":
            return [(span.start, "~~"), (span.end, "~~")]
        if span.style == "blockquote":
            lines = _LINE.finditer(self.text, span.start, span.end)
            return [(line.start(), "> ") for line in lines]
        if span.url and span.url != self.text[span.start : span.end]:
            return [(span.end, f" ({span.url})")]
        return []


def styled(text: str, style: Style) -> RichText:
    return RichText(text, (Span(0, len(text), style),))


def joined(pieces: Iterable[RichText], separator: str, subject: str = "") -> RichText:
    texts = []
    spans: list[Span] = []
    offset = 0
    for piece in pieces:
        texts.append(piece.text)
        spans += (span._replace(start=span.start + offset, end=span.end + offset) for span in piece.spans)
        offset += len(piece.text) + len(separator)
    return RichText(separator.join(texts), tuple(spans), subject)


def enclose(parts: Iterable[RichText], envelope: Envelope) -> list[RichText]:
    """Give the parts of a text its envelope. Only the first may ring, and the buttons come after the whole text."""
    found = list(parts)
    enclosed = []
    for index, part in enumerate(found):
        buttons = envelope.buttons if index == len(found) - 1 else ()
        is_silent = envelope.is_silent or index > 0
        enclosed.append(replace(part, envelope=Envelope(envelope.notice_ids, buttons, is_silent)))
    return enclosed


def utf16_length(text: str) -> int:
    """Return the length of a text in UTF-16 code units, which is how the services count."""
    return len(text.encode("utf-16-le")) // 2


def split(whole: RichText, max_units: int, max_spans: int = 100) -> Iterator[RichText]:
    """Split a text into parts within both limits, leaving out blank parts.

    A cut falls at the end of a paragraph, line or word where one is near.
    """
    text = whole.text
    start = 0
    next_span = 0
    open_spans: list[Span] = []
    while start < len(text):
        fitting = text[start : start + max_units].encode("utf-16-le")[: 2 * max_units]
        end = start + len(fitting.decode("utf-16-le", "ignore"))
        one_too_many = next_span + max_spans - len(open_spans)
        if one_too_many < len(whole.spans):
            end = min(end, max(whole.spans[one_too_many].start, start + 1))
        if end < len(text):
            end = _best_cut(text, start, end)
        while next_span < len(whole.spans) and whole.spans[next_span].start < end:
            open_spans.append(whole.spans[next_span])
            next_span += 1
        if text[start:end].strip():
            spans = (
                span._replace(start=max(span.start - start, 0), end=min(span.end, end) - start) for span in open_spans
            )
            yield RichText(text[start:end], tuple(spans), whole.subject)
        start = end
        open_spans = [span for span in open_spans if span.end > end]


def _best_cut(text: str, start: int, end: int) -> int:
    earliest = end - (end - start) // 8
    for gap in ("\n\n", "\n", " "):
        found = text.rfind(gap, earliest, end)
        if found >= 0:
            return found + len(gap)
    for cut in range(end, earliest, -1):
        if not _splits_grapheme(text, start, cut):
            return cut
    return end


def _splits_grapheme(text: str, start: int, cut: int) -> bool:
    """Return whether a cut would split a grapheme, such as an accented letter, a joined emoji or a flag."""
    before, after = text[cut - 1], text[cut]
    if after in _REGIONAL_INDICATORS:
        # A flag is a pair of regional indicators.
        indicators_before = cut - start - len(text[start:cut].rstrip(_REGIONAL_INDICATORS))
        return indicators_before % 2 == 1
    is_skin_tone = "\U0001f3fb" <= after <= "\U0001f3ff"
    is_tag = "\U000e0020" <= after <= "\U000e007f"
    is_combining_mark = unicodedata.category(after).startswith("M")
    return _ZERO_WIDTH_JOINER in (before, after) or is_skin_tone or is_tag or is_combining_mark
