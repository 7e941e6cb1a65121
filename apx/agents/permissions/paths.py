"""Comparing paths with each other and with grants.

Paths are plain strings in this package: a search checks every file, and path objects would triple its time.
"""

import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase


def casefold_path(path: str) -> str:
    """Normalize a path as the most lenient file system does, ignoring case, composition and invisible marks."""
    if not path.isascii():
        decomposed = unicodedata.normalize("NFD", path)
        path = "".join(char for char in decomposed if unicodedata.category(char) != "Cf")
    return path.casefold()


def path_parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def is_within(path: str, folder: str) -> bool:
    """Return whether an absolute path is in an absolute folder. A folder is within itself."""
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def is_granted(path: str, grants: Sequence[str]) -> bool:
    """Return whether a grant covers the path. A grant is a folder, a file or a pattern such as `reports/*.md`."""
    return any(covers(grant, path) for grant in grants)


def covers(grant: str, path: str) -> bool:
    grant_parts, parts = path_parts(grant), path_parts(path)
    return len(parts) >= len(grant_parts) and _start_alike(grant, parts)


def leads_to(folder: str, grant: str) -> bool:
    """Return whether what a grant covers may lie further down in a folder."""
    parts = path_parts(folder)
    return len(parts) < len(path_parts(grant)) and _start_alike(grant, parts)


def _start_alike(grant: str, parts: list[str]) -> bool:
    pairs = zip(parts, path_parts(grant), strict=False)
    return all(part == pattern or ("*" in grant and fnmatchcase(part, pattern)) for part, pattern in pairs)
