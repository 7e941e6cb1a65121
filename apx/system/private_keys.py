"""Finding private keys in a text, by the lines that begin and end a PEM block."""

import re

_MARKER = re.compile(r"(-----(?:BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)")
# Lines may be joined by spaces, as an unquoted shell variable leaves them, or by `\n`, as in JSON.
_BREAK = r"(?:\s|\\{1,4}[nr])"
_DIGIT = r"[A-Za-z0-9+/=]"
_BODY = re.compile(rf"{_DIGIT}{{16,}}+(?:{_BREAK}++{_DIGIT}{{16,}}+)*+(?:(?:{_BREAK}++{_DIGIT}++){{0,2}}{_BREAK}*+\Z)?")
_BODY_AT_START = re.compile(rf"{_BREAK}*+{_BODY.pattern}")
_FULL_LINE = re.compile(rf"{_DIGIT}{{40,}}")
_MAX_KEY_LENGTH = 16 * 1024


def replace_private_keys(text: str, replacement: str) -> str:
    """Replace the body of each private key, even of one that has lost its first or last lines.

    Other text between the two marker lines stays, so that they cannot hide a script's lines from a plan.
    """
    pieces = ["", *_MARKER.split(text), ""]
    for index in range(1, len(pieces), 2):
        follows_begin = pieces[index - 1].startswith("-----BEGIN")
        precedes_end = pieces[index + 1].startswith("-----END")
        pieces[index] = _replace_body(pieces[index], replacement, follows_begin, precedes_end)
    return "".join(pieces)


def _replace_body(text: str, replacement: str, follows_begin: bool, precedes_end: bool) -> str:
    first = _BODY_AT_START.match(text) if follows_begin else None
    if first:
        text = replacement + text[first.end() :]
    if precedes_end:
        for body in _BODY.finditer(text, max(len(text) - _MAX_KEY_LENGTH, 0)):
            if body.end() == len(text):
                text = text[: body.start()] + replacement
                break
    if follows_begin and precedes_end and len(text) <= _MAX_KEY_LENGTH:
        # Each line may have something before it, such as a line number.
        text = _FULL_LINE.sub(replacement, text)
    return text
