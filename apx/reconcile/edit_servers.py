"""Adding a server to `mcps.json`, or removing one, while preserving the rest of the file."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.reconcile.diff import applied_state, reconcile_lock
from apx.reconcile.edits import pending_scripts, record_edit, require_editable, require_no_changes
from apx.reconcile.loader import SERVERS, parse_servers, read_file
from apx.reconcile.plan import plan
from apx.reconcile.record import Via
from apx.reconcile.typed_secrets import TypedSecrets
from apx.spec.documents import decode, read_document
from apx.spec.documents.editor import edit
from apx.spec.interpolation import has_reference, is_literal_credential
from apx.spec.servers import FILE, load_servers, root_path
from apx.system.files import write_atomically
from apx.system.secrets import Secrets
from apx.system.text import did_you_mean
from apx.system.typed_credentials import find_credentials
from apx.workspace import Workspace


def build_entry(
    name: str, command: Sequence[str], url: str | None, settings: Mapping[str, str], secrets: Secrets
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return a server's entry, with `settings` as its variables or headers, and the secrets to set for it.

    The file is kept in git, so a credential in any of them becomes a reference to a new secret.
    """
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise ApxError(f"`{name}` cannot name a server: use up to 40 letters, digits, `-` and `_`.")
    new = _NewSecrets(name, secrets)
    written = {key: new.extract_from_setting(key, value) for key, value in settings.items()}
    keys: dict[str, Any]
    if url:
        keys = {"url": new.extract(url), "headers": written}
    else:
        arguments = [new.extract(word, option) for option, word in pairwise(command)]
        keys = {"command": command[0], "args": arguments, "env": written}
    return {key: value for key, value in keys.items() if value}, new.values


class _NewSecrets:
    """The credentials of one server. Each `extract` method returns its text with references in their place."""

    def __init__(self, server: str, stored: Secrets) -> None:
        self.values: dict[str, str] = {}
        self._server = server
        self._stored = stored

    def extract_from_setting(self, key: str, value: str) -> str:
        if not is_literal_credential(key, value):
            return self.extract(value)
        credential = value.removeprefix("Bearer ")
        return value.removesuffix(credential) + self._reference(key, credential)

    def extract(self, text: str, option: str = "") -> str:
        """Replace the credentials in a value. `option` is the argument before it, which may say that it is one."""
        before = f"{option} " if option.startswith("-") else ""
        for start, end, key in reversed(find_credentials(before + text)):
            start, end = start - len(before), end - len(before)
            if start >= 0 and not has_reference(text[start:end]) and not re.match(r"[\w.-]", text[end:]):
                text = text[:start] + self._reference(key, text[start:end]) + text[end:]
        return text

    def _reference(self, key: str, credential: str) -> str:
        name = re.sub(r"[^a-z0-9]+", "-", f"{self._server}-{key}".lower())
        while name in self.values or (name in self._stored.names() and self._stored.get(name) != credential):
            name += "-new"
        self.values[name] = credential
        return f"secret://{name}"


def apply_servers(workspace: Workspace, project: Project, rewrite: Callable[[str], str], *, via: Via) -> None:
    """Edit `mcps.json` and apply it. `rewrite` takes its text, empty if there is no file, and returns the new text."""
    with reconcile_lock(workspace):
        require_editable(project)
        applied = applied_state(workspace, project)
        content = b""
        if (project.folder / SERVERS).exists():
            content = read_file(project.folder, SERVERS)
        live = {}
        if content.strip():
            live = parse_servers(project.folder, content)
        require_no_changes(plan(applied, replace(applied, servers=live)), SERVERS)
        secrets = TypedSecrets.of(workspace.secrets)
        was_clean = not secrets.problems(SERVERS, content)
        content = rewrite(decode(content, SERVERS)).encode()
        # A file that holds secrets already must still let its servers be removed, one by one.
        if was_clean:
            secrets.refuse(SERVERS, content)
        after = replace(applied, servers=parse_servers(project.folder, content))
        require_no_changes(pending_scripts(applied, [server.scripts for server in after.servers.values()]), SERVERS)
        write_atomically(project.folder / SERVERS, content)
        record_edit(workspace, project, applied, after, via)


def add_server(text: str, name: str, keys: Mapping[str, Any]) -> str:
    if name.lower() in map(str.lower, _server_names(text)):
        raise ApxError(f"There is already a server `{name}`. Remove it first, with: apx mcps rm {name}")
    return _set_entry(text, name, keys)


def remove_server(text: str, name: str) -> str:
    if name not in _server_names(text):
        raise ApxError(f"There is no server `{name}` in {FILE}.{did_you_mean(name, _server_names(text))}")
    return _set_entry(text, name, None)


def _server_names(text: str) -> list[str]:
    if not text.strip():
        return []
    return list(load_servers(text.encode(), FILE))


def _set_entry(text: str, name: str, keys: Mapping[str, Any] | None) -> str:
    content = text.encode() if text.strip() else b"{}"
    root = root_path(read_document(content, FILE))
    return edit(text.encode(), FILE, {(*root, name): keys}).decode()
