"""Writing text so that the owner sees all that a button will act on, and no model passes for apx."""

import json
import re
import unicodedata

from apx.ledger.notices import PROPOSAL_MARK

# The mark of apx's own account of a call, and what looks like it on a phone.
_LOCKS = PROPOSAL_MARK + "\N{LOCK}\N{OPEN LOCK}\N{CLOSED LOCK WITH KEY}"
_CHARACTER_REFERENCE = re.compile("&#[xX]?[0-9a-fA-F]{1,8};")
# Unicode classes these as letters, marks or symbols, but they show as nothing: fillers, variation selectors and such.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\U0001d159\U000e0100-\U000e01ef]"
)
# Emoji and several scripts need one or two of these in a row, and plain ASCII needs none.
_JOINERS = "\u200c\u200d\ufe0f"
_NEEDLESS_JOINERS = re.compile(f"[{_JOINERS}]{{3,}}|(?<=[\\x00-\\x7f])[{_JOINERS}]+(?![^\\x00-\\x7f])")
# A loose accent looks the same as one that is part of its letter, and a chat service may drop it.
_LOOSE_ACCENT = re.compile("[\u0300-\u036f]")
# A service trims the ends of a message, and a wide gap can push what follows it out of sight.
_WIDE_GAP = re.compile(" {17,}")
# The blocks of the right-to-left scripts, less the Arabic digits, which change places across a space or a sign.
_ARABIC_DIGITS = "\u0660-\u066c\U00010d30-\U00010d49\U00010e60-\U00010e7e"
_RIGHT_TO_LEFT = (
    "\u0590-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
    "\U00010800-\U00010d2f\U00010d4a-\U00010e5f\U00010e80-\U00010fff\U0001e800-\U0001efff"
)
_REORDERING_RUN = re.compile(f"[{_RIGHT_TO_LEFT}]+(?:,? [{_RIGHT_TO_LEFT}]+)*|[{_ARABIC_DIGITS}]+")
_LEFT_TO_RIGHT_MARK = "\u200e"
_WORD = re.compile(r"[^\W_]+")


def exact_json(value: object) -> str:
    """Return a value as one line of JSON, with an escape for each character that could hide or mislead."""
    line = "".join(map(_escaped_if_unclear, json.dumps(value, ensure_ascii=False)))
    return _WIDE_GAP.sub(lambda gap: r"\u0020" * len(gap[0]), line)


def left_to_right(line: str) -> str:
    """Keep right-to-left words readable, but stop them from moving the numbers, quotes and values around them."""
    marked, count = _REORDERING_RUN.subn(rf"\g<0>{_LEFT_TO_RIGHT_MARK}", line)
    if not count:
        return line
    # A screen takes the direction of a whole line from its first letter.
    return _LEFT_TO_RIGHT_MARK + marked


def without_invisible(text: str) -> str:
    """Remove the characters that show as nothing, apart from white space and the joiners that words and emoji need."""
    shown = "".join(each for each in text if each.isspace() or each in _JOINERS or not _is_invisible(each))
    return _NEEDLESS_JOINERS.sub("", shown)


def without_locks(markdown: str) -> str:
    """Put a bullet for each lock in a model's text, including one that is spelled as a character reference."""
    import html

    references = [each for each in set(_CHARACTER_REFERENCE.findall(markdown)) if html.unescape(each) in set(_LOCKS)]
    return re.sub("|".join([*_LOCKS, *references]), "\N{BULLET}", markdown)


def markdown_hides_words(text: str) -> bool:
    """Return whether formatting would hide or change some words, as it does a link's address or a list's numbers."""
    from apx.notices.format.markdown import from_markdown

    return _WORD.findall(from_markdown(text).text) != _WORD.findall(text)


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character)[0] in "CZ" or bool(_BLANK.match(character))


def _escaped_if_unclear(character: str) -> str:
    if character == " ":
        return character
    # A long call takes several messages, and an argument must not start one with apx's own mark.
    if _is_invisible(character) or _LOOSE_ACCENT.match(character) or character in _LOCKS:
        return json.dumps(character)[1:-1]
    return character
