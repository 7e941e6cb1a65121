"""Fitting a batch of notices into three parts at most, and those with buttons or files into messages of their own."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

from apx.ledger.notices import Notice
from apx.notices.channels.transport import Transport
from apx.notices.format.compose import Batch, compose, compose_digest, full_text, group_by_routine, group_duplicates
from apx.notices.format.parts import File, Part
from apx.notices.format.rich_text import Envelope, RichText, enclose, joined
from apx.notices.policy import URGENT_KINDS

MAX_PARTS = 3
FILE_NAME = "notices.txt"
SHORTENED = "shortened: the whole of it is only in the inbox"
# No service takes this much in three parts, so there is no need to lay it out and see.
_NEVER_FITS_LENGTH = 300_000
_NEVER_FITS_COUNT = 2_000
# How many characters of each notice a digest may show.
_EXCERPT_LENGTHS = range(40, 30_000, 20)


class Layout(NamedTuple):
    parts: Sequence[Part]
    note: str | None = None
    """What the inbox should say of the notices, if the parts do not hold all of them."""


def lay_out(batch: Batch, transport: Transport) -> Layout:
    """Return the parts of a delivery: its anchors first, then oldest first. Only the first of them rings."""
    apart_ids = {notice_id for notice_id, extras in batch.extras.items() if extras.stands_alone}
    messages = _in_messages(batch, apart_ids, transport)
    messages.sort(key=lambda held: not any(notice.kind in URGENT_KINDS for notice in held))
    # If it can, the word about the cap stays out of a message whose buttons act on its text.
    with_cap = next((held for held in messages if held[0].id not in apart_ids), messages[0])
    parts: list[Part] = []
    note = None
    for held in messages:
        is_first = not parts
        its_batch = replace(batch, notices=held, reaches_cap=batch.reaches_cap if held is with_cap else None)
        if held[0].id not in apart_ids:
            shared_parts, note = _shared_message(its_batch, transport, is_first=is_first)
            parts += shared_parts
        else:
            parts += _own_message(its_batch, transport, is_first=is_first)
    return Layout(parts, note)


def _in_messages(batch: Batch, apart_ids: set[int], transport: Transport) -> list[list[Notice]]:
    """Divide notices into messages, in order. Those that go apart divide the others, if that takes few enough parts.

    If not, the others share one message, which comes last and says when each was made.
    """
    stretches = groupby(batch.notices, lambda notice: notice.id if notice.id in apart_ids else None)
    messages = [list(held) for _, held in stretches]
    shared = [held for held in messages if held[0].id not in apart_ids]
    if len(shared) <= 1:
        return messages
    if len(shared) <= MAX_PARTS:
        layouts = [_fit(replace(batch, notices=held), transport) for held in shared]
        if sum(len(layout.parts) for layout in layouts) <= MAX_PARTS:
            return messages
    apart = [held for held in messages if held[0].id in apart_ids]
    return [*apart, [notice for held in shared for notice in held]]


def _shared_message(batch: Batch, transport: Transport, *, is_first: bool) -> Layout:
    fitted, note = _fit(batch, transport)
    extras = batch.extras.get(batch.notices[0].id)
    envelope = Envelope([notice.id for notice in batch.notices], extras.buttons if extras else (), not is_first)
    texts = enclose([part for part in fitted if isinstance(part, RichText)], envelope)
    files = [replace(part, notice_ids=envelope.notice_ids) for part in fitted if isinstance(part, File)]
    return Layout([*texts, *files], note)


def _own_message(batch: Batch, transport: Transport, *, is_first: bool) -> list[Part]:
    (notice,) = batch.notices
    extras = batch.extras[notice.id]
    message = compose(batch)
    files = [replace(file, notice_ids=[notice.id]) for file in extras.files]
    taken = [file for file in files if len(file.content) <= transport.max_file_size]
    footers = [extras.footer]
    if len(taken) < len(files):
        names = ", ".join(file.name for file in files if file not in taken)
        footers.append(f"This channel cannot take {names}. See apx's panel, or run: apx inbox save {notice.id}")
    whole = joined([message, *(RichText(footer) for footer in footers if footer)], "\n\n", message.subject)
    return [*enclose(transport.split(whole), Envelope([notice.id], extras.buttons, not is_first)), *taken]


def _fit(batch: Batch, transport: Transport) -> Layout:
    """Return the notices whole if they fit. Otherwise, return their first lines, and a file if one can be sent."""
    groups = group_duplicates(batch.notices)
    length = sum(len(group[-1].text) for group in groups)
    if len(groups) < _NEVER_FITS_COUNT and length < _NEVER_FITS_LENGTH:
        parts = _first_parts(compose(batch), transport)
        if len(parts) <= MAX_PARTS:
            return Layout(parts)
    if transport.max_file_size:
        content = full_text(batch).encode()
        if len(content) <= transport.max_file_size:
            digest = _digest(batch, transport, MAX_PARTS - 1, f"The rest is in {FILE_NAME}, and in `apx inbox`.")
            return Layout([*digest, File(FILE_NAME, content)])
    return Layout(_digest(batch, transport, MAX_PARTS, "The rest is in `apx inbox`."), SHORTENED)


def _digest(batch: Batch, transport: Transport, max_parts: int, footer: str) -> list[RichText]:
    """Return as much of each notice as fits. If there are too many, each routine's latest stands for its others."""
    groups = group_duplicates(batch.notices)

    def parts_with(count: int, length: int) -> list[RichText]:
        return _first_parts(compose_digest(batch, groups[:count], length, footer), transport)

    def fits(count: int, length: int) -> bool:
        return count < _NEVER_FITS_COUNT and len(parts_with(count, length)) <= max_parts

    shortest = _EXCERPT_LENGTHS[0]
    if not fits(len(groups), shortest):
        groups = group_by_routine(batch.notices)
    count = _largest(range(1, len(groups) + 1), lambda count: fits(count, shortest))
    lengths = [length for length in _EXCERPT_LENGTHS if length * count < _NEVER_FITS_LENGTH]
    length = _largest(lengths, lambda length: fits(count, length))
    return parts_with(count, length)[:max_parts]


def _first_parts(message: RichText, transport: Transport) -> list[RichText]:
    """Split just enough of a message to tell whether it has too many parts."""
    return list(islice(transport.split(message), MAX_PARTS + 1))


def _largest(values: Sequence[int], fits: Callable[[int], bool]) -> int:
    """Return the largest of the rising values that fits, or the first if none does."""
    first_too_large = bisect_left(values, True, key=lambda value: not fits(value))
    return values[max(first_too_large - 1, 0)]
