"""Writing a file under `tools.write`."""

from collections.abc import Iterator
from pathlib import Path

from apx.agents.context import ToolContext
from apx.agents.tools.tool import Tool, function_tool
from apx.errors import ApxError
from apx.system.files import write_atomically
from apx.system.threads import in_thread

MAX_WRITE_BYTES = 1024 * 1024


def tools(context: ToolContext) -> Iterator[Tool]:
    run = context.run

    async def write_file(path: str, content: str, append: bool = False) -> str:
        from apx.agents.permissions import write_policy

        policy = await run.workspace.in_thread(
            lambda workspace: write_policy(workspace, run.project.folder, run.spec.tools.write)
        )
        relative = await in_thread(lambda: policy.resolve_writable(path))
        data = content.encode()
        if len(data) > MAX_WRITE_BYTES:
            raise ApxError(f"That is too much to write at once: the limit is {MAX_WRITE_BYTES // 2**20} MiB.")
        await in_thread(lambda: _write(policy.folder / relative, data, append))
        return f"Wrote {len(data):,} bytes to {relative}."

    if run.spec.tools.write:
        yield function_tool("write_file", f"Write a text file, under: {', '.join(run.spec.tools.write)}", write_file)


def _write(file: Path, data: bytes, append: bool) -> None:
    if file.exists() and not file.is_file():
        raise ApxError(f"`{file.name}` is not a file.")
    if not (append and file.exists()):
        write_atomically(file, data)
    elif file.stat().st_nlink > 1:
        # Appending in place would change the other file too.
        write_atomically(file, file.read_bytes() + data)
    else:
        with file.open("ab") as opened:
            opened.write(data)
