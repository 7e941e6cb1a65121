"""Reading, listing and searching the project's files."""

import contextlib
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from apx.agents.context import ToolContext
from apx.agents.run import Run
from apx.agents.tools.tool import MAX_RESULT_BYTES, Tool, function_tool
from apx.errors import ApxError
from apx.parsers.client import parse
from apx.system.files import read_at_most
from apx.system.secrets import Redactor
from apx.system.text import replace_surrogates
from apx.system.threads import in_thread

if TYPE_CHECKING:
    from apx.agents.permissions import ReadPolicy

MAX_READ_BYTES = 16 * 1024 * 1024
MAX_ENTRIES = 500
MAX_MATCHES = 100
SEARCH_TIMEOUT = 20.0
_MATCH_CONTEXT_CHARS = 120
_PARSERS = {".pdf": "pdf", ".xlsx": "xlsx", ".xlsm": "xlsx"}


def tools(context: ToolContext) -> Iterator[Tool]:
    run = context.run

    async def read_file(path: str, offset: int = 0) -> str:
        return await with_read_policy(run, lambda policy: _read_page(policy, path, offset, run.redact))

    async def list_files(path: str = ".", offset: int = 0) -> str:
        return await with_read_policy(run, lambda policy: _list_folder(policy, path, offset))

    async def search_files(text: str, path: str = ".") -> str:
        return await with_read_policy(run, lambda policy: _search(policy, text, path, run.redact))

    yield function_tool("read_file", "Read a text, PDF or xlsx file. Paths are relative to the project.", read_file)
    yield function_tool("list_files", "List a folder of the project.", list_files)
    yield function_tool("search_files", "Find lines with this exact text, in any letter case.", search_files)


async def with_read_policy(run: Run, use: Callable[["ReadPolicy"], str]) -> str:
    """Make the run's read policy afresh, and use it in a thread."""
    from apx.agents.permissions import read_policy

    policy = await run.workspace.in_thread(
        lambda workspace: read_policy(workspace, run.project.folder, run.spec.tools.read)
    )
    return await in_thread(lambda: use(policy))


def read_redacted(file: str, redact: Redactor) -> str:
    """Return a file's text, redacted as a whole so that no page or match can show part of a secret."""
    content = _read_bytes(file)
    if b"\0" in content:
        raise ApxError(f"{os.path.basename(file)} is not UTF-8 text.")
    return redact(content.decode("utf-8-sig", errors="replace"))


def _read_page(policy: "ReadPolicy", path: str, offset: int, redact: Redactor) -> str:
    text = _read_any(policy.resolve_readable(path), redact)
    return paginate(text, offset)


def _read_any(file: str, redact: Redactor) -> str:
    parser = _PARSERS.get(os.path.splitext(file)[1].lower())
    if not parser:
        return read_redacted(file, redact)
    content = _read_bytes(file)
    try:
        return redact(replace_surrogates(parse(parser, content)))
    except ApxError as error:
        raise ApxError(f"{os.path.basename(file)} cannot be read. {error}") from None


def _read_bytes(file: str) -> bytes:
    content = read_at_most(file, MAX_READ_BYTES)
    if len(content) > MAX_READ_BYTES:
        raise ApxError(f"{os.path.basename(file)} is too large: the limit is {MAX_READ_BYTES // 2**20} MiB.")
    return content


def paginate(text: str, offset: int) -> str:
    """Return as much text as fits in a result, from `offset` characters in. A negative one counts from the end."""
    start = offset
    if offset < 0:
        start = max(len(text) + offset, 0)
    encoded = text[start : start + MAX_RESULT_BYTES].encode()
    # Leave room for the line that says how to continue.
    shown = encoded[: MAX_RESULT_BYTES - 100].decode(errors="ignore")
    end = start + len(shown)
    if end >= len(text):
        return shown
    return f"{shown}\n[… {len(text) - end:,} more characters: continue with offset={end}]"


def _list_folder(policy: "ReadPolicy", folder: str, offset: int) -> str:
    offset = min(max(offset, 0), sys.maxsize // 2)
    entries = list(itertools.islice(policy.entries(folder), offset, offset + MAX_ENTRIES + 1))
    lines = [f"{path}/" if os.path.isdir(real) else path for path, real in entries[:MAX_ENTRIES]]
    if len(entries) > MAX_ENTRIES:
        lines.append(f"[… there are more: continue with offset={offset + MAX_ENTRIES}]")
    return "\n".join(lines)


def _search(policy: "ReadPolicy", query: str, start: str, redact: Redactor) -> str:
    if not query:
        raise ApxError("Give the text to search for.")
    os.stat(policy.resolve_readable(start))
    deadline = time.monotonic() + SEARCH_TIMEOUT
    found: list[str] = []
    for path, real in policy.files(start):
        with contextlib.suppress(ApxError, OSError):
            matches = _matching_lines(path, read_redacted(real, redact), query.lower())
            found += itertools.islice(matches, MAX_MATCHES + 1)
        if len(found) > MAX_MATCHES or time.monotonic() > deadline:
            return "\n".join([*found[:MAX_MATCHES], f"[… the search stopped at {path}: narrow it to see the rest]"])
    return "\n".join(found) or "No matches."


def _matching_lines(path: str, text: str, query: str) -> Iterator[str]:
    if query not in text.lower():
        return
    for number, line in enumerate(text.split("\n"), 1):
        column = line.lower().find(query)
        if column >= 0:
            start = max(column - _MATCH_CONTEXT_CHARS, 0)
            excerpt = line[start : column + _MATCH_CONTEXT_CHARS].strip()
            yield f"{path}:{number}: {excerpt}"
