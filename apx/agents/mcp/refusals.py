"""Following a refusal that a sandboxed server reports with the grant that would allow it."""

import json
import os
import re

from apx.agents.mcp.confinement import Confinement
from apx.agents.mcp.renames import hidden_file_in
from apx.agents.permissions.paths import is_within
from apx.agents.permissions.read import Hidden
from apx.errors import ApxError
from apx.sandbox.policy import Policy

_REFUSAL = re.compile(r"EACCES|EPERM|permission denied|operation not permitted", re.IGNORECASE)
_PATH = re.compile(r"""['"`‘]([^'"`’\n\0]+)['"`’]|(?<![\w:/])(/[^\s'"`:,)\0]+)""")
_WRITING = re.compile(r"write|edit|creat|move|renam|delet|remov|save|append|mkdir|unlink|chmod", re.IGNORECASE)
_SOCKET = re.compile(r"\.(?:sock|pipe)\b|unix socket|dial unix|(?:connect|listen) EPERM", re.IGNORECASE)
_NO_GRANT = "No grant allows it."


def explain_refusal(confinement: Confinement, policy: Policy, text: str, tool: str = "") -> str | None:
    """Return how to allow what a server's text says that it was refused, or None if the sandbox was not the cause."""
    for line in filter(_REFUSAL.search, text.splitlines()):
        names = _names_in(line)
        paths = [os.path.realpath(os.path.join(confinement.launch.folder, name)) for name in names]
        if _SOCKET.search(line):
            return f"The sandbox lets no server use a unix socket. {how_to_leave(confinement.access.extension)}"
        # An error seldom says what was tried. Opening a file that is not there fails otherwise, unless it is to write.
        is_write = bool(_WRITING.search(f"{tool} {_PATH.sub('', line)}"))
        for name, path in zip(names, paths, strict=True):
            exists = os.path.exists(path)
            if exists and not is_write and not policy.may_read(path):
                return f"The sandbox does not let the server read `{path}`. {_how_to_read(confinement, path)}"
            if (is_write or ("/" in name and not exists)) and not policy.may_write(path):
                return f"The sandbox does not let the server write `{path}`. {_how_to_write(confinement, path)}"
    return None


def how_to_leave(extension: str | None) -> str:
    """Say how the owner can run a server without the sandbox."""
    if extension:
        return f"The owner can run it without the sandbox, with: apx extensions on {extension} --unsandboxed"
    return 'The owner can run it without the sandbox, with `"sandbox": false` in its entry.'


def _names_in(line: str) -> list[str]:
    """Return what may be paths in a line, starting with the one nearest to its word of refusal."""
    word = next(_REFUSAL.finditer(line))

    def distance(match: re.Match[str]) -> int:
        return max(match.start() - word.end(), word.start() - match.end())

    return [match[1] or match[2] for match in sorted(_PATH.finditer(line), key=distance)]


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
        return _add_to_entry(confinement, "write", _folder_to_grant(path))
    relative = os.path.relpath(path, writing.folder)
    # A server may write a file under a temporary name first.
    reason = writing.why_protected(re.sub(r"\.\w+\.tmp$", "", relative))
    if reason:
        return f"It {reason}, so no `tools.write` grant allows it."
    folder = os.path.relpath(_folder_to_grant(path), writing.folder)
    if folder == ".":
        return "No server may write in the project's top. The owner can grant a folder of its own in `tools.write`."
    reason = writing.why_not_for_servers(f"{folder}/")
    if reason:
        return f"`tools.write` cannot allow it, because {reason}. {_add_to_entry(confinement, 'write', folder)}"
    for granted in writing.writable_paths():
        hidden = hidden_file_in(confinement.reading, granted)
        if hidden and is_within(path, granted):
            grant = os.path.relpath(granted, writing.folder)
            return f"It could read `{hidden}` by renaming it. The owner can allow that with `tools.read: [{grant}/]`."
    return f"The owner can allow it with `tools.write: [{folder}/]`."


def _folder_to_grant(path: str) -> str:
    """Return the path if it seems to be a folder that the server tried to make, or else the folder that it is in."""
    if os.path.isfile(path) or os.path.splitext(path)[1]:
        return os.path.dirname(path)
    return path


def _add_to_entry(confinement: Confinement, key: str, path: str) -> str:
    if confinement.access.extension:
        return how_to_leave(confinement.access.extension)
    line = json.dumps({key: [path]}, ensure_ascii=False)
    return f'The owner can allow it with `"sandbox": {line}` in the server\'s entry.'
