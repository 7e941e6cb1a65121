"""Writing a file under `tools.write`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from apx.agents.context import ToolContext
from apx.agents.permissions import write
from apx.agents.permissions.read import ReadPolicy, is_granted, suggest_grant
from apx.agents.tools.tool import Tool, function_tool
from apx.errors import ApxError
from apx.system.files import write_atomically
from apx.system.threads import in_thread

MAX_WRITE_BYTES = 1024 * 1024


def tools(context: ToolContext) -> Iterator[Tool]:
    run = context.run

    async def write_file(path: str, content: str, append: bool = False) -> str:
        policy = ReadPolicy(run.workspace.home, run.project.folder)
        applied = await run.workspace.in_thread(lambda workspace: write.applied_commands(workspace.ledger))
        relative = await in_thread(lambda: _check_writable(policy, path, run.spec.tools.write, applied))
        data = content.encode()
        if len(data) > MAX_WRITE_BYTES:
            raise ApxError(f"That is too much to write at once: the limit is {MAX_WRITE_BYTES // 2**20} MiB.")
        await in_thread(lambda: _write(policy.folder / relative, data, append))
        return f"Wrote {len(data):,} bytes to {relative}."

    if run.spec.tools.write:
        yield function_tool("write_file", f"Write a text file, under: {', '.join(run.spec.tools.write)}", write_file)


def _check_writable(policy: ReadPolicy, path: str, grants: Sequence[str], applied: list[write.AppliedCommand]) -> str:
    """Return the path relative to the project if the agent may write it, or raise an ApxError."""
    relative = policy.resolve_relative(path)
    reason = write.protection_reason(policy.folder, path, relative, applied)
    if reason:
        raise ApxError(f"Refused: `{path}` {reason}. No grant lets an agent write it.")
    if not is_granted(relative, grants):
        raise ApxError(
            f"Refused: `{path}` is not granted. The owner can allow it with `tools.write: [{suggest_grant(relative)}]`."
        )
    return relative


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
