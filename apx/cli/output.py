"""Printing. Everything goes through here, to keep escape codes and stored secrets off the terminal."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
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
Cell = Piece | tuple[Piece, ...]
_Renderer = Callable[[Piece], str]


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
    render = _renderer(sys.stdout)
    *columns, last = zip([Styled(heading.upper(), "dim") for heading in headings], *rows, strict=True)
    padded = [_column(cells, render, gap=2) for cells in columns]
    _write_lines(sys.stdout, map("".join, zip(*padded, _column(last, render, gap=None), strict=True)))


def _column(cells: Sequence[Cell], render: _Renderer, gap: int | None) -> Iterator[str]:
    """Render each distinct cell once. With a `gap`, all are padded to that much more than the longest."""
    distinct = dict.fromkeys(cells)
    texts = [render(cell) if isinstance(cell, Piece) else "".join(map(render, cell)) for cell in distinct]
    if gap:
        lengths = list(map(_length, distinct))
        width = max(lengths) + gap
        texts = [text + " " * (width - length) for text, length in zip(texts, lengths, strict=True)]
    return map(dict(zip(distinct, texts, strict=True)).__getitem__, cells)


def _length(cell: Cell) -> int:
    if isinstance(cell, str):
        return len(cell)
    if isinstance(cell, Styled):
        return len(cell.text)
    return sum(map(_length, cell))


def _stored_secrets() -> Redactor:
    return Redactor(Secrets(Home.as_named().secrets_folder).readable_values())


def _write(stream: TextIO, lines: Iterable[Sequence[Piece]]) -> None:
    render = _renderer(stream)
    _write_lines(stream, ("".join(map(render, line)) for line in lines))


def _write_lines(stream: TextIO, lines: Iterable[str]) -> None:
    text = "\n".join([*lines, ""])
    stream.write(text.encode(stream.encoding, "replace").decode(stream.encoding))
    stream.flush()


def _renderer(stream: TextIO) -> _Renderer:
    """Return a function that makes a piece safe to print. It is cached, since a long listing repeats its pieces."""
    redact = _stored_secrets()
    has_colour = _supports_colour(stream)

    @lru_cache(maxsize=4096)
    def render(piece: Piece) -> str:
        text, style = (piece, "") if isinstance(piece, str) else piece
        if redact.values and style != _LINK:
            text = _redacted_text(text, redact)
        text = escape_controls(text)
        if style and has_colour:
            return f"\x1b[{_ANSI_CODES[style]}m{text}\x1b[0m"
        return text

    return render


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
