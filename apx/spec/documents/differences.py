"""Comparing two sequences that are mostly the same."""

from collections.abc import Sequence
from difflib import SequenceMatcher


def differences(old: Sequence[str], new: Sequence[str]) -> list[tuple[range, range]]:
    """List each stretch of `old` that differs, with the stretch of `new` that takes its place."""
    # Trimming what both ends share keeps a small change to a long text quick, and in one piece.
    shortest = min(len(old), len(new))
    head = tail = 0
    while head < shortest and old[head] == new[head]:
        head += 1
    while head + tail < shortest and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        (range(head + old_start, head + old_end), range(head + new_start, head + new_end))
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def origins(old: Sequence[str], new: Sequence[str]) -> list[int | None]:
    """Return, for each item of `new`, the index of the item of `old` that it is or replaces. An added one has None."""
    found: list[int | None] = []
    position = 0
    for removed, added in differences(old, new):
        found += range(position, removed.start)
        found += removed[: len(added)]
        found += [None] * (len(added) - len(removed))
        position = removed.stop
    return [*found, *range(position, len(old))]
