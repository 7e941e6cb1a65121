"""Keeping a server from reading a file that git ignores by giving it another name.

Whoever may write in a folder may rename and link its files, and the read policy goes by names.
"""

import os
from collections.abc import Sequence

from apx.agents.permissions import ReadPolicy
from apx.system import git

_HARMLESS = ".DS_Store"


def safe_to_write(reading: ReadPolicy, paths: Sequence[str], reads_project: bool) -> list[str]:
    """Return those of the granted paths in which no rename can reveal a hidden file."""
    # A sandbox refuses a move that makes a file readable to the server, which does not help if nothing is.
    can_move_out = not reads_project and len(paths) > 1
    return [
        path
        for path in paths
        if not hidden_file_in(reading, path) or (not can_move_out and _is_ignored_whole(reading, path))
    ]


def hidden_file_in(reading: ReadPolicy, folder: str) -> str | None:
    """Return the project path of something under a folder that the agent may not read, if there is any."""
    for parent, folders, files in os.walk(folder):
        relative = os.path.relpath(parent, reading.folder)
        for name in (*files, *folders):
            if name != _HARMLESS and reading.why_hidden(f"{relative}/{name}"):
                return f"{relative}/{name}"
    return None


def _is_ignored_whole(reading: ReadPolicy, folder: str) -> bool:
    """Return whether a file in the folder stays hidden whatever it is called."""
    relative = os.path.relpath(folder, reading.folder)
    # A folder that has only `*.log` files counts as ignored too, so ask whether a rule is for the folder itself.
    return bool(reading.why_hidden(relative)) and git.is_ignored(reading.folder, relative)
