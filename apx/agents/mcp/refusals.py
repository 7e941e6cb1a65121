"""Following a refusal that a sandboxed server reports with the grant that would allow it."""

import json
import os
import re

from apx.agents.mcp.confinement import Confinement
from apx.agents.permissions.paths import is_within
from apx.agents.permissions.read import Hidden
from apx.errors import ApxError
from apx.sandbox.policy import Policy

_REFUSAL = re.compile(r"^.*(?:EACCES|EPERM|permission denied|operation not permitted).*$", re.IGNORECASE | re.MULTILINE)
_PATH = re.compile(r"""['"`‘]([^'"`’\n\0]+)['"`’]|(?<![\w:/])(/[^\s'"`:,)\0]+)""")
_WRITING = re.compile(r"write|edit|creat|move|renam|delet|remov|save|append|mkdir|unlink|chmod", re.IGNORECASE)
_SOCKET = re.compile(r"sock|\.pipe|connect|listen", re.IGNORECASE)
_NO_GRANT = "No grant allows it."


def explain_refusal(confinement: Confinement, policy: Policy, text: str, tool: str = "") -> str | None:
    """Return how to allow what a server's text says that it was refused, or None if the sandbox was not the cause."""
    for line in _REFUSAL.findall(text):
        for quoted, bare in _PATH.findall(line):
            path = os.path.realpath(os.path.join(confinement.launch.folder, quoted or bare))
            is_write = bool(_WRITING.search(tool) or _WRITING.search(line.replace(quoted or bare, "")))
            if not is_write and os.path.exists(path) and not policy.may_read(path):
                if os.path.isfile(path) or os.path.isdir(path):
                    return f"The sandbox does not let the server read `{path}`. {_how_to_read(confinement, path)}"
                break
            if (is_write or "/" in quoted + bare) and not policy.may_write(path) and not _SOCKET.search(line):
                return f"The sandbox does not let the server write `{path}`. {_how_to_write(confinement, path)}"
        if _SOCKET.search(line):
            return f"The sandbox lets no server use a unix socket. {how_to_leave(confinement.access.extension)}"
    return None


def how_to_leave(extension: str | None) -> str:
    """Say how the owner can run a server without the sandbox."""
    if extension:
        return f"The owner can run it without the sandbox, with: apx extensions on {extension} --unsandboxed"
    return 'The owner can run it without the sandbox, with `"sandbox": false` in its entry.'


def _how_to_read(confinement: Confinement, path: str) -> str:
    reading = confinement.reading
    if confinement.is_apxs_own(path):
        return _NO_GRANT
    if not is_within(path, str(reading.folder)):
        return _add_to_entry(confinement, "read", re.sub(r"^/proc/.*", "/proc", path))
    if not confinement.access.reads_project:
        return 'An extension\'s server reads the project only if its manifest gives it `"project": true`.'
    relative = os.path.relpath(path, reading.folder)
    if reading.why_hidden(relative) is Hidden.GIT:
        return _add_to_entry(confinement, "read", "".join(relative.partition(".git")[:2]))
    try:
        reading.resolve_readable(relative)
    except ApxError as refusal:
        return str(refusal).replace("Refused: ", "", 1)
    return "It was made after the server started, so only the next run can read it."


def _how_to_write(confinement: Confinement, path: str) -> str:
    writing = confinement.writing
    if confinement.is_never_written(path):
        return _NO_GRANT
    if not is_within(path, str(writing.folder)):
        return _add_to_entry(confinement, "write", os.path.dirname(path))
    relative = os.path.relpath(path, writing.folder)
    # A server may write a file under a temporary name first.
    reason = writing.why_protected(re.sub(r"\.\w+\.tmp$", "", relative))
    if reason:
        return f"It {reason}, so no `tools.write` grant allows it."
    folder = os.path.dirname(relative)
    if not folder:
        return "No server may write in the project's top. The owner can grant a folder of its own in `tools.write`."
    reason = writing.why_not_for_servers(f"{folder}/")
    if reason:
        return f"`tools.write` cannot allow it, because {reason}. {_add_to_entry(confinement, 'write', folder)}"
    return f"The owner can allow it with `tools.write: [{folder}/]`."


def _add_to_entry(confinement: Confinement, key: str, path: str) -> str:
    if confinement.access.extension:
        return how_to_leave(confinement.access.extension)
    line = json.dumps({key: [path]}, ensure_ascii=False)
    return f'The owner can allow it with `"sandbox": {line}` in the server\'s entry.'
