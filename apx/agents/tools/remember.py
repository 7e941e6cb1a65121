"""Keeping notes from one run to the next, under `memory: true`."""

from collections.abc import Iterator

from apx.agents.desk import Desk
from apx.agents.tool import Tool, built_in
from apx.errors import ApxError

LARGEST_NOTES = 4096


def tools(context: Desk) -> Iterator[Tool]:
    async def remember(notes: str) -> str:
        notes = context.run.mask(notes).strip()
        size = len(notes.encode())
        if size > LARGEST_NOTES:
            raise ApxError(f"Not saved: that is {size:,} bytes, and the limit is {LARGEST_NOTES:,}. Shorten it.")
        context.notes = notes
        return "Saved."

    if context.run.spec.memory:
        yield built_in("remember", "Replace the notes that your next run will see (4 KiB at most).", remember)
