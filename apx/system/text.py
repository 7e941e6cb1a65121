"""Making text fit to show."""

import re
from collections.abc import Iterable, Sequence

# Control characters other than tab and newline, lone surrogates, and marks that hide or reorder what is shown.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Write out as an escape anything in a text that a terminal would obey."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def replace_surrogates(text: str) -> str:
    """Put `?` for each lone surrogate, which JSON and file names can carry, and UTF-8 and SQLite cannot."""
    return text.encode(errors="replace").decode()


def as_line(text: str) -> str:
    """Escape a text and its newlines, so that untrusted text cannot pass for a further line of ours."""
    return escape_controls(text).replace("\n", "\\n")


def one_line(text: str, width: int = 80) -> str:
    """Collapse a text's whitespace, and shorten it to `width` characters."""
    line = " ".join(text[: width * 8].split())
    if len(line) <= width:
        return line
    return line[: width - 1] + "…"


def pluralize(number: int, noun: str) -> str:
    plural = "" if number == 1 else "s"
    return f"{number:,} {noun}{plural}"


def join_first(names: Sequence[str], limit: int = 3) -> str:
    """Join the first few names and count the rest, like `a, b, c and 7 more`."""
    text = ", ".join(names[:limit])
    if len(names) > limit:
        text += f" and {len(names) - limit:,} more"
    return text


def format_tokens(number: float) -> str:
    """Format a number to two significant digits, like `1.2M` or `34k`."""
    number = float(f"{number:.2g}")
    if number >= 1e6:
        return f"{number / 1e6:,g}M"
    if number >= 1e3:
        return f"{number / 1e3:,g}k"
    return f"{number:,g}"


def closest_match(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that a word may be a misspelling of."""
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), list(choices), n=1)
    return close[0] if close else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence to append to an error, or an empty string when no choice is close."""
    meant = closest_match(word, choices)
    if meant is None:
        return ""
    return f" Did you mean `{meant}`?"
