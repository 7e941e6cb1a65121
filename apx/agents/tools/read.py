"""Reading, listing and searching the project's files."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterator

from apx.agents.desk import Desk
from apx.agents.reach import Reach
from apx.agents.tool import LARGEST_RESULT, Tool, built_in
from apx.errors import ApxError
from apx.system.files import read_at_most
from apx.system.secrets import Mask
from apx.system.threads import in_thread

LARGEST_FILE = 16 * 1024 * 1024
MOST_ENTRIES = 500
MOST_MATCHES = 100
LONGEST_SEARCH = 20.0
_MATCH_CONTEXT_CHARS = 120


def tools(context: Desk) -> Iterator[Tool]:
    run = context.run

    def policy() -> Reach:
        return Reach(run.workspace.home, run.project.folder, run.spec.tools.read)

    async def read_file(path: str, offset: int = 0) -> str:
        return await in_thread(lambda: page(text_of(policy().readable(path), run.mask), offset))

    async def list_files(path: str = ".", offset: int = 0) -> str:
        return await in_thread(lambda: _list_folder(policy(), path, max(offset, 0)))

    async def search_files(text: str, path: str = ".") -> str:
        return await in_thread(lambda: _search(policy(), text, path, run.mask))

    yield built_in("read_file", "Read a text file. Paths are relative to the project.", read_file)
    yield built_in("list_files", "List a folder of the project.", list_files)
    yield built_in("search_files", "Find lines with this exact text, in any letter case.", search_files)


def text_of(file: str, mask: Mask) -> str:
    """Return a file's text, redacted as a whole so that no page or match can show part of a secret."""
    content = read_at_most(file, LARGEST_FILE)
    if len(content) > LARGEST_FILE:
        raise ApxError(f"{os.path.basename(file)} is too large: the limit is {LARGEST_FILE // 2**20} MiB.")
    if b"\0" in content:
        raise ApxError(f"{os.path.basename(file)} is not UTF-8 text.")
    return mask(content.decode("utf-8-sig", errors="replace"))


def page(text: str, offset: int) -> str:
    """Return as much text as fits in a result, from `offset` characters in. A negative one counts from the end."""
    start = offset
    if offset < 0:
        start = max(len(text) + offset, 0)
    encoded = text[start : start + LARGEST_RESULT].encode()
    # Leave room for the line that says how to continue.
    shown = encoded[: LARGEST_RESULT - 100].decode(errors="ignore")
    end = start + len(shown)
    if end >= len(text):
        return shown
    return f"{shown}\n[… {len(text) - end:,} more characters: continue with offset={end}]"


def _list_folder(policy: Reach, folder: str, offset: int) -> str:
    entries = list(itertools.islice(policy.entries(folder), offset, offset + MOST_ENTRIES + 1))
    lines = [f"{path}/" if os.path.isdir(real) else path for path, real in entries[:MOST_ENTRIES]]
    if len(entries) > MOST_ENTRIES:
        lines.append(f"[… there are more: continue with offset={offset + MOST_ENTRIES}]")
    return "\n".join(lines)


def _search(policy: Reach, query: str, start: str, mask: Mask) -> str:
    if not query:
        raise ApxError("Give the text to search for.")
    os.stat(policy.readable(start))
    deadline = time.monotonic() + LONGEST_SEARCH
    found: list[str] = []
    for path, real in policy.files(start):
        with contextlib.suppress(ApxError, OSError):
            matches = _matching_lines(path, text_of(real, mask), query.lower())
            found += itertools.islice(matches, MOST_MATCHES + 1)
        if len(found) > MOST_MATCHES or time.monotonic() > deadline:
            return "\n".join([*found[:MOST_MATCHES], f"[… the search stopped at {path}: narrow it to see the rest]"])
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
