"""The difference between two texts, with a little context."""

import re
from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

_CONTEXT_LINES = 2
_MAX_CONTEXT_LENGTH = 200
_MAX_LINE_LENGTH = 1000
# Where to break a long line, best first. These depend on the text nearby, so an insertion moves no later break.
_BREAKS = (r"(?<=\. )|(?<=\},)|(?<=>)(?=<)", r"(?<=[,;])", r"(?<= )")


def parse(content: bytes, old_size: int, limit: int) -> tuple[str, str | None]:
    """Describe how the text after `old_size` bytes differs from the one before, in about `limit` bytes.

    If not every change fits, also return the old text with only the described changes made.
    """
    old, new = _split(content[:old_size].decode()), _split(content[old_size:].decode())
    lines: list[str] = []
    size = 0
    old_done = new_done = 0
    for line, old_end, new_end in _diff_lines(old, new):
        size += len(line.encode()) + 1
        if size > limit and old[old_done:] != new[new_done:]:
            lines.append("[… more changes follow in the next run]")
            return "\n".join(lines), "".join(new[:new_done] + old[old_done:]).removesuffix("\n")
        lines.append(line)
        old_done, new_done = old_end, new_end
    return "\n".join(lines), None


def _diff_lines(old: list[str], new: list[str]) -> Iterator[tuple[str, int, int]]:
    """Yield each line to show, with how many of the old and of the new lines are accounted for by then."""
    numbers: dict[str, int] = {}
    old_numbers = [numbers.setdefault(line, len(numbers)) for line in old]
    new_numbers = [numbers.setdefault(line, len(numbers)) for line in new]
    for block in Levenshtein.opcodes(old_numbers, new_numbers, score_hint=64):
        old_at, new_at = block.src_start, block.dest_start
        if block.tag == "equal":
            is_last = (block.src_end, block.dest_end) == (len(old), len(new))
            for line in _context(old[old_at : block.src_end], is_first=old_at == new_at == 0, is_last=is_last):
                yield line, block.src_end, block.dest_end
            continue
        while old_at < block.src_end or new_at < block.dest_end:
            shown = []
            if old_at < block.src_end:
                shown.append(f"- {old[old_at].rstrip()}")
                old_at += 1
            if new_at < block.dest_end:
                shown.append(f"+ {new[new_at].rstrip()}")
                new_at += 1
            yield "\n".join(shown), old_at, new_at


def _context(unchanged: list[str], *, is_first: bool, is_last: bool) -> list[str]:
    before = 0 if is_first else _CONTEXT_LINES
    after = 0 if is_last else _CONTEXT_LINES
    if len(unchanged) > before + after:
        unchanged = [*unchanged[:before], "…", *unchanged[len(unchanged) - after :]]
    return [f"  {_shorten(line.rstrip())}" for line in unchanged]


def _shorten(line: str) -> str:
    if len(line) <= _MAX_CONTEXT_LENGTH:
        return line
    return line[:_MAX_CONTEXT_LENGTH] + "…"


def _split(text: str) -> list[str]:
    if not text:
        return []
    return [piece for line in text.split("\n") for piece in _pieces(line + "\n", _BREAKS)]


def _pieces(line: str, breaks: tuple[str, ...]) -> list[str]:
    if len(line) <= _MAX_LINE_LENGTH:
        return [line]
    if not breaks:
        return [line[start : start + _MAX_LINE_LENGTH] for start in range(0, len(line), _MAX_LINE_LENGTH)]
    return [piece for part in re.split(breaks[0], line) if part for piece in _pieces(part, breaks[1:])]
