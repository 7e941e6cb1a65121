"""Printing. Everything goes through here, so that no outside text can put an escape code on the terminal."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from apx.system.text import visible

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}


class Styled(NamedTuple):
    text: str
    style: str


Piece = str | Styled
Cell = Piece | list[Piece]


def say(*pieces: Piece) -> None:
    """One line, or several if a piece holds newlines."""
    _write(sys.stdout, [pieces])


def say_lines(lines: Iterable[Sequence[Piece]]) -> None:
    _write(sys.stdout, lines)


def complain(*pieces: Piece) -> None:
    """On stderr: errors, progress, and remarks that must not mix with `--json`."""
    _write(sys.stderr, [pieces])


def say_json(value: object) -> None:
    print(json.dumps(value))


def say_table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    table: list[Sequence[Cell]] = [[Styled(heading.upper(), "dim") for heading in headings], *rows]
    lengths = [list(map(_length, column)) for column in zip(*table, strict=True)]
    widths = list(map(max, lengths))

    def line(row: Sequence[Cell], row_lengths: Sequence[int]) -> list[Piece]:
        pieces: list[Piece] = []
        for cell, length, width in zip(row, row_lengths, widths, strict=True):
            pieces += cell if isinstance(cell, list) else [cell]
            pieces.append(" " * (width - length + 2))
        return pieces[:-1]

    say_lines(map(line, table, zip(*lengths, strict=True)))


def _length(cell: Cell) -> int:
    if isinstance(cell, list):
        return sum([len(piece if isinstance(piece, str) else piece.text) for piece in cell])
    return len(cell if isinstance(cell, str) else cell.text)


def _write(stream: TextIO, lines: Iterable[Sequence[Piece]]) -> None:
    if stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        text = "".join("".join(map(_coloured, line)) + "\n" for line in lines)
    else:
        text = visible("".join("".join([p if isinstance(p, str) else p.text for p in line]) + "\n" for line in lines))
    stream.write(text.encode(stream.encoding, "replace").decode(stream.encoding))
    stream.flush()


def _coloured(piece: Piece) -> str:
    return visible(piece) if isinstance(piece, str) else f"\x1b[{_CODES[piece.style]}m{visible(piece.text)}\x1b[0m"
