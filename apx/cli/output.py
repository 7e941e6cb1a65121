"""Printing. Everything goes through here, to keep escape codes and stored secrets off the terminal."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from apx.system.home import Home
from apx.system.secrets import MIN_REDACTED_LENGTH, Redactor, Secrets, is_distinctive
from apx.system.text import escape_controls

_LINK = "link"
_ANSI_CODES = {"bold": 1, "dim": 2, _LINK: 4, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
# Programs act on these keys of `--json`, and on times, so a secret such as `home` or `2027` must not garble them.
_IDENTIFIERS = {
    *("id", "name", "project", "routine", "file", "folder", "commit", "fingerprint", "schedule", "action", "type"),
    *("outcome", "history", "origin", "notice", "op", "kind", "via", "state", "role", "status", "verdict", "level"),
}
_TIME = r"\d{4}-\d\d-\d\d(T[\d:.+-]+)?"


class Styled(NamedTuple):
    text: str
    style: str


Piece = str | Styled
Cell = Piece | list[Piece]


def echo(*pieces: Piece) -> None:
    """Print the pieces to stdout, followed by a newline."""
    _write(sys.stdout, [pieces])


def echo_lines(lines: Iterable[Sequence[Piece]]) -> None:
    _write(sys.stdout, lines)


def echo_link(words: str, link: str) -> None:
    """Print words and a link that apx made. The link is not redacted: a secret such as `home` would break it."""
    _write(sys.stdout, [[words, Styled(link, _LINK)]])


def echo_err(*pieces: Piece) -> None:
    """Print to stderr. It is for errors, progress and warnings, which must not mix with `--json` output."""
    _write(sys.stderr, [pieces])


def echo_json(value: object) -> None:
    redact = _stored_secrets()
    if redact.values:
        value = _redacted_json(value, "", redact, Redactor(filter(is_distinctive, redact.values)))
    print(json.dumps(value))


def _redacted_json(value: object, key: str, in_text: Redactor, in_identifiers: Redactor) -> object:
    if isinstance(value, dict):
        return {name: _redacted_json(item, name, in_text, in_identifiers) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted_json(item, key, in_text, in_identifiers) for item in value]
    if not isinstance(value, str):
        return value
    if key in _IDENTIFIERS:
        return in_identifiers(value)
    redacted = _redacted_text(value, in_text)
    if redacted != value and re.fullmatch(_TIME, value):
        return value
    return redacted


def echo_table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    table: list[Sequence[Cell]] = [[Styled(heading.upper(), "dim") for heading in headings], *rows]
    *padded_columns, _ = zip(*table, strict=True)
    widths = [*(max(map(_length, column)) + 2 for column in padded_columns), 0]

    def line(row: Sequence[Cell]) -> list[Piece]:
        pieces: list[Piece] = []
        for cell, width in zip(row, widths, strict=True):
            if isinstance(cell, str):
                pieces.append(cell.ljust(width))
            else:
                pieces += cell if isinstance(cell, list) else [cell]
                pieces.append(" " * (width - _length(cell)))
        return pieces

    echo_lines(map(line, table))


def _length(cell: Cell) -> int:
    if isinstance(cell, str):
        return len(cell)
    if isinstance(cell, list):
        return sum(map(_length, cell))
    return len(cell.text)


def _stored_secrets() -> Redactor:
    return Redactor(Secrets(Home.as_named().secrets_folder).readable_values())


def _write(stream: TextIO, lines: Iterable[Sequence[Piece]]) -> None:
    redact = _stored_secrets()
    if redact.values:
        lines = ([_redacted(piece, redact) for piece in line] for line in lines)
    if _supports_colour(stream):
        text = "".join("".join(map(_coloured, line)) + "\n" for line in lines)
    else:
        text = escape_controls("".join("".join(map(_plain, line)) + "\n" for line in lines))
    stream.write(text.encode(stream.encoding, "replace").decode(stream.encoding))
    stream.flush()


def _redacted(piece: Piece, redact: Redactor) -> Piece:
    if isinstance(piece, str):
        return _redacted_text(piece, redact)
    if piece.style == _LINK:
        return piece
    return Styled(_redacted_text(piece.text, redact), piece.style)


def _redacted_text(text: str, redact: Redactor) -> str:
    """Redact a text, and the first part of a secret that is left where a listing has shortened it."""
    text = redact(text)
    shortened, ellipsis, rest = text.rpartition("…")
    if ellipsis:
        trimmed = redact.trim_end(shortened)
        if len(shortened) - len(trimmed) >= MIN_REDACTED_LENGTH:
            return trimmed + ellipsis + rest
    return text


def _supports_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _plain(piece: Piece) -> str:
    return piece if isinstance(piece, str) else piece.text


def _coloured(piece: Piece) -> str:
    if isinstance(piece, str):
        return escape_controls(piece)
    return f"\x1b[{_ANSI_CODES[piece.style]}m{escape_controls(piece.text)}\x1b[0m"
