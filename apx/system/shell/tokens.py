"""Splitting shell text into tokens, by the quoting rules of POSIX sh.

Nothing is expanded, and the body of a here-document is read as more commands. Any text can be split, in linear time.
"""

import re
from typing import Literal, NamedTuple, cast

Kind = Literal["word", "separator", "redirection", "comment", "unclosed"]

_TOKEN = re.compile(
    r"""
    \\\n  # A line continuation between tokens is skipped, as blanks are.
    | (?P<comment> \#[^\n]* )
    | (?P<redirection> [0-9]*+[<>][<>&|]* )
    | (?P<separator> [;&|()\n] )
    | (?P<word> (?: [^ \t\r\n;&|()<>'"\\]+ | \\. | '[^']*+' | "(?:[^"\\]+|\\.)*+" )++ )
    | (?P<unclosed> ['"\\] )
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED_PART = re.compile(r"""\\\n|\\(.)|'([^']*)'|"((?:[^"\\]+|\\.)*+)["]""", re.DOTALL)
_ESCAPE_IN_DOUBLE_QUOTES = re.compile(r"""\\(?:\n|([$`"\\]))""")


class Token(NamedTuple):
    """A piece of shell text. `text` is as it was written, and `value` is a word's text without its quoting."""

    kind: Kind
    text: str
    value: str
    start: int


def tokenize(command: str) -> list[Token]:
    """Return a command's tokens. A quote that is never closed is a token by itself, and reading goes on after it."""
    tokens = []
    for match in _TOKEN.finditer(command):
        kind = cast("Kind | None", match.lastgroup)
        if kind is None:
            continue
        text = value = match[0]
        if kind == "word" and has_quoting(text):
            value = _QUOTED_PART.sub(_unquote, text)
        tokens.append(Token(kind, text, value, match.start()))
    return tokens


def has_quoting(text: str) -> bool:
    return "'" in text or '"' in text or "\\" in text


def _unquote(part: re.Match[str]) -> str:
    escaped, single_quoted, double_quoted = part.groups("")
    if "\\" in double_quoted:
        return _ESCAPE_IN_DOUBLE_QUOTES.sub(r"\1", double_quoted)
    return escaped or single_quoted or double_quoted
