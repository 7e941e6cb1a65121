"""Writing a file under `tools.write`."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from apx.agents import protected
from apx.agents.desk import Desk
from apx.agents.reach import Reach, grant_for, is_granted
from apx.agents.tool import Tool, built_in
from apx.errors import ApxError
from apx.system.files import write_atomically

LARGEST_WRITE = 1024 * 1024


def tools(desk: Desk) -> Iterator[Tool]:
    run = desk.run

    async def write_file(path: str, content: str, append: bool = False) -> str:
        reach = Reach(run.workspace.home, run.project.folder)
        applied = protected.runnables(run.workspace.ledger)
        inside = await asyncio.to_thread(_writable, reach, path, run.spec.tools.write, applied)
        file, data = reach.folder / inside, content.encode(errors="replace")
        if len(data) > LARGEST_WRITE:
            raise ApxError(f"That is too much to write at once: the limit is {LARGEST_WRITE // 2**20} MiB.")
        if file.exists() and not file.is_file():
            raise ApxError(f"`{path}` is not a file.")
        if append and file.exists():
            await asyncio.to_thread(_append, file, data)
        else:
            await asyncio.to_thread(write_atomically, file, data)
        return f"Wrote {len(data):,} bytes to {inside}."

    if run.spec.tools.write:
        yield built_in("write_file", f"Write a text file, under: {', '.join(run.spec.tools.write)}", write_file)


def _writable(reach: Reach, path: str, grants: Sequence[str], applied: list[protected.Runnable]) -> PurePosixPath:
    inside = reach.locate(path)
    if reason := protected.why_protected(reach.folder, PurePosixPath(path), inside, applied):
        raise ApxError(f"Refused: `{path}` {reason}. No grant lets an agent write it.")
    if not is_granted(inside, grants):
        raise ApxError(
            f"Refused: `{path}` is not granted. The owner can allow it with `tools.write: [{grant_for(inside)}]`."
        )
    return inside


def _append(file: Path, data: bytes) -> None:
    with file.open("ab") as opened:
        opened.write(data)
