"""Keeping notes from one run to the next, under `memory: true`."""

from collections.abc import Iterator

from apx.agents.context import ToolContext
from apx.agents.tools.tool import Tool, function_tool
from apx.errors import ApxError

MAX_NOTES_BYTES = 4096


def tools(context: ToolContext) -> Iterator[Tool]:
    async def remember(notes: str) -> str:
        notes = context.run.redact(notes).strip()
        size = len(notes.encode())
        if size > MAX_NOTES_BYTES:
            raise ApxError(f"Not saved: that is {size:,} bytes, and the limit is {MAX_NOTES_BYTES:,}. Shorten it.")
        context.notes = notes
        return "Saved."

    if context.run.spec.memory:
        yield function_tool("remember", "Replace the notes that your next run will see (4 KiB at most).", remember)
