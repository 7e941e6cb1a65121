"""Recognizing the files that usually hold credentials."""

import re

from apx.agents.permissions.paths import casefold_path, path_parts
from apx.system.files import read_at_most

VIRTUAL_ENVIRONMENTS = frozenset({".venv", "venv"})
DEPENDENCY_FOLDERS = VIRTUAL_ENVIRONMENTS | {"node_modules", "site-packages", "dist-packages"}
_PREFIXES = r"\.env|credentials|id_(?:rsa|dsa|ecdsa|ed25519)(?![^/]*\.pub/)|(?:token|client_secret)[^/]*\.json/"
_NAMES = r"\.(?:ssh|aws|gnupg|netrc|npmrc|pypirc|pgpass|git-credentials)/"
# These match a name between two slashes, so that one search can cover all the names in a folder.
_START = re.compile(rf"/(?:{_PREFIXES}|{_NAMES})")
_END = re.compile(r"\.(?:env|key|pem|p12|pfx|ppk|jks|keystore)/")
_MAX_PEM_BYTES = 1024 * 1024


def has_credential_name(path: str) -> bool:
    """Return whether any part of a path is named as credentials usually are."""
    folded = casefold_path(f"/{path}/")
    return bool(_START.search(folded) or _END.search(folded))


def is_credential_path(root: str, relative: str) -> bool:
    """Return whether a path is credentials, or is in a folder of them. No part of a dependency is."""
    if not has_credential_name(relative):
        return False
    parts = path_parts(relative)
    for depth, part in enumerate(parts):
        if part in VIRTUAL_ENVIRONMENTS:
            # No package is installed at its top, and people do keep a `.env` there.
            return is_credential_path("/".join((root, *parts[: depth + 1])), "".join(parts[depth + 1 : depth + 2]))
        if part in DEPENDENCY_FOLDERS:
            return False
        if has_credential_name(part) and not _is_certificate("/".join((root, *parts[: depth + 1]))):
            return True
    return False


def _is_certificate(path: str) -> bool:
    """Return whether a `.pem` file is only certificates, which are public and which programs need for TLS."""
    if not path.endswith(".pem"):
        return False
    try:
        content = read_at_most(path, _MAX_PEM_BYTES)
    except OSError:
        return False
    return len(content) <= _MAX_PEM_BYTES and b"BEGIN CERTIFICATE" in content and b"PRIVATE KEY" not in content
