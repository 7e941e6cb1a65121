"""Adding a server to the text of `mcps.json`, or taking one out, and leaving the rest of it as it was."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from apx.errors import ApxError
from apx.spec.documents import read_document
from apx.spec.editing import edit
from apx.spec.servers import FILE, load_servers, root_of
from apx.spec.variables import is_written_credential
from apx.system.secrets import Secrets
from apx.system.text import did_you_mean


def entry(
    name: str, command: Sequence[str], url: str | None, settings: Mapping[str, str], secrets: Secrets
) -> tuple[dict[str, Any], dict[str, str]]:
    """Its entry, with `settings` as its variables or headers, and the secrets to set for it.

    The file is kept in git, so a credential among the settings becomes a reference to a new secret.
    """
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise ApxError(f"`{name}` cannot name a server: use up to 40 letters, digits, `-` and `_`.")
    written, to_set = dict(settings), {}
    for key, value in settings.items():
        if is_written_credential(key, value):
            secret = re.sub(r"[^a-z0-9]+", "-", f"{name}-{key}".lower())
            while secret in to_set or (
                secret in secrets.names() and secrets.get(secret) != value.removeprefix("Bearer ")
            ):
                secret += "-new"
            to_set[secret] = value.removeprefix("Bearer ")
            written[key] = f"{value.removesuffix(to_set[secret])}secret://{secret}"
    keys = (
        {"url": url, "headers": written} if url else {"command": command[0], "args": list(command[1:]), "env": written}
    )
    return {key: value for key, value in keys.items() if value}, to_set


def with_server(text: str, name: str, keys: Mapping[str, Any]) -> str:
    if name.lower() in map(str.lower, _names(text)):
        raise ApxError(f"There is already a server `{name}`. Remove it first, with: apx mcps rm {name}")
    return _edited(text, name, keys)


def without_server(text: str, name: str) -> str:
    if name not in _names(text):
        raise ApxError(f"There is no server `{name}` in {FILE}.{did_you_mean(name, _names(text))}")
    return _edited(text, name, None)


def _names(text: str) -> list[str]:
    return list(load_servers(text.encode(), FILE)) if text.strip() else []


def _edited(text: str, name: str, keys: Mapping[str, Any] | None) -> str:
    root = root_of(read_document(text.encode() if text.strip() else b"{}", FILE))
    return edit(text.encode(), FILE, {(root, name): keys}).decode()
