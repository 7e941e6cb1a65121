"""The settings in a project's `.env*` files, which a local server can read although no built-in tool will."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from apx.agents.permissions.paths import is_granted
from apx.spec.limits import MAX_FILE_SIZE
from apx.system.files import read_at_most

# A setting, even one that is commented out, or a line of a key that takes several.
_SETTING = re.compile(r"^[ \t#]*(?:export +)?(\w+[ \t]*=[ \t]*\S[^\r\n]{7,}|[\w+/=]{32,})", re.MULTILINE)


def env_lines_to_redact(folder: Path, grants: Sequence[str]) -> set[str]:
    """Names and values together: masking a value alone, such as `production`, would garble ordinary text."""
    lines: set[str] = set()
    for file in folder.glob(".*"):
        if file.name.lower().startswith(".env") and not is_granted(file.name, grants):
            with contextlib.suppress(OSError):
                text = read_at_most(file, MAX_FILE_SIZE).decode("utf-8-sig", errors="replace")
                lines.update(map(str.strip, _SETTING.findall(text)))
    return lines
