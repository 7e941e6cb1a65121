"""Writing a file under `tools.write`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from apx.agents import protected
from apx.agents.desk import Desk
from apx.agents.reach import Reach, grant_for, is_granted
from apx.agents.tool import Tool, built_in
from apx.errors import ApxError
from apx.system.files import write_atomically
from apx.system.threads import in_thread

LARGEST_WRITE = 1024 * 1024


def tools(desk: Desk) -> Iterator[Tool]:
    run = desk.run

    async def write_file(path: str, content: str, append: bool = False) -> str:
        reach = Reach(run.workspace.home, run.project.folder)
        applied = await run.workspace.aside(lambda workspace: protected.runnables(workspace.ledger))
        inside = await in_thread(lambda: _writable(reach, path, run.spec.tools.write, applied))
        if len(data := content.encode()) > LARGEST_WRITE:
            raise ApxError(f"That is too much to write at once: the limit is {LARGEST_WRITE // 2**20} MiB.")
        await in_thread(lambda: _write(reach.folder / inside, data, append))
        return f"Wrote {len(data):,} bytes to {inside}."

    if run.spec.tools.write:
        yield built_in("write_file", f"Write a text file, under: {', '.join(run.spec.tools.write)}", write_file)


def _writable(reach: Reach, path: str, grants: Sequence[str], applied: list[protected.Runnable]) -> str:
    inside = reach.locate(path)
    if reason := protected.why_protected(reach.folder, path, inside, applied):
        raise ApxError(f"Refused: `{path}` {reason}. No grant lets an agent write it.")
    if not is_granted(inside, grants):
        raise ApxError(
            f"Refused: `{path}` is not granted. The owner can allow it with `tools.write: [{grant_for(inside)}]`."
        )
    return inside


def _write(file: Path, data: bytes, append: bool) -> None:
    if file.exists() and not file.is_file():
        raise ApxError(f"`{file.name}` is not a file.")
    if not (append and file.exists()):
        write_atomically(file, data)
    elif file.stat().st_nlink > 1:
        # Appending in place would change the other file too. A followed remote's checkouts share files this way.
        write_atomically(file, file.read_bytes() + data)
    else:
        with file.open("ab") as opened:
            opened.write(data)
