"""Which of a project's files an agent may read.

Paths within the project are plain strings here: a search checks every file, and path objects would triple its time.
"""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from apx.agents.files import ApxPrivatePaths
from apx.errors import ApxError
from apx.system import git
from apx.system.files import write_atomically
from apx.system.home import Home

_EVERYTHING = "."
_LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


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


def is_env_path(path: str) -> bool:
    """Return whether any part of a path starts with `.env`, and so may hold credentials."""
    return "/.env" in casefold_path(f"/{path}")


def is_granted(path: str, grants: Sequence[str]) -> bool:
    """Return whether a grant covers the path. A grant is a folder, a file or a pattern such as `reports/*.md`."""
    return any(_covers(grant, path) for grant in grants)


def suggest_grant(path: str) -> str:
    """Return the grant that the owner would most likely write to allow a path."""
    if "/" in path and not is_env_path(path):
        return f"{os.path.dirname(path)}/"
    return path


class ReadPolicy:
    """Decides which of a project's files an agent may read.

    It caches folders and what git ignores, so make one for each tool call. It blocks, so use it in a thread.
    """

    def __init__(self, home: Home, folder: Path, grants: Sequence[str] = ()) -> None:
        self.folder = folder.resolve()
        self._root = str(self.folder)
        self._home = home
        self._private_paths = ApxPrivatePaths(home)
        self._grants = grants
        self._ignored: dict[str, set[str]] = {}
        self._real_folder = cache(_real_path)
        self._exists = cache(os.path.exists)

    def resolve_relative(self, requested: str) -> str:
        """Follow a path's links and return it relative to the project, refusing what no grant can allow."""
        parts = path_parts(requested)
        if requested.startswith(("/", "~/")) or ".." in parts or "\0" in requested:
            raise ApxError(
                f"Refused: `{requested}` is not a path inside the project. No grant allows `..` or a full path."
            )
        real = self._follow_links(parts)
        if not is_within(real, self._root):
            raise ApxError(f"Refused: `{requested}` is a link that leads out of the project. No grant allows that.")
        relative = real.removeprefix(self._root).lstrip("/") or "."
        if "/.git/" in casefold_path(f"/{requested}/{relative}/"):
            raise ApxError(f"Refused: `{requested}` is git's own. No grant allows it.")
        # A followed remote's checkout and an extension's skills are themselves kept in the state folder.
        if real in self._private_paths and self._root not in self._private_paths:
            raise ApxError(f"Refused: `{requested}` is apx's own. No grant allows it.")
        return relative

    def resolve_readable(self, requested: str) -> str:
        """Return the real, absolute path of a file or folder that the agent may read, or raise an ApxError."""
        relative = self.resolve_relative(requested)
        real = f"{self._root}/{relative}"
        if is_granted(relative, self._grants):
            return real
        if is_env_path(relative) or is_env_path(requested):
            reason = "may hold credentials"
        elif self.is_ignored(relative) and not self._leads_to_a_grant(relative):
            reason = "is ignored by git"
        else:
            return real
        grant = f"{relative}/" if os.path.isdir(real) else suggest_grant(relative)
        raise ApxError(f"Refused: `{requested}` {reason}. The owner can allow it with `tools.read: [{grant}]`.")

    def entries(self, folder: str) -> Iterator[tuple[str, str]]:
        """Yield the project path and the real path of each readable entry directly in a folder."""
        parents = path_parts(folder)
        for name in sorted(os.listdir(self.resolve_readable(folder))):
            path = "/".join((*parents, name))
            try:
                yield path, self.resolve_readable(path)
            except git.GitError:
                raise
            except ApxError:
                continue

    def files(self, start: str) -> Iterator[tuple[str, str]]:
        """Yield the project path and the real path of each readable file, at any depth.

        Links to folders are not followed, so there are no loops.
        """
        stack = [(start, self.resolve_readable(start))]
        while stack:
            path, real = stack.pop()
            if not os.path.isdir(real):
                yield path, real
            elif path == start or self._can_descend(path, real):
                stack += reversed(list(self.entries(path)))

    def is_ignored(self, relative: str) -> bool:
        """Return whether git ignores a path. A repository nested in the project has rules of its own."""
        repository, prefix = self._root, ""
        for part in path_parts(relative):
            if prefix and self._exists(f"{repository}/{prefix}.git"):
                repository, prefix = f"{repository}/{prefix[:-1]}", ""
            ignored = self._ignored_in(repository)
            if _EVERYTHING in ignored or casefold_path(prefix + part) in ignored:
                return True
            prefix += f"{part}/"
        return False

    def _can_descend(self, path: str, real: str) -> bool:
        return not (self.folder / path).is_symlink() and os.access(real, os.R_OK | os.X_OK)

    def _follow_links(self, parts: list[str]) -> str:
        if not parts:
            return self._root
        parent = self._real_folder("/".join((self._root, *parts[:-1])))
        path = os.path.join(parent, parts[-1])
        if os.path.islink(path):
            return _real_path(path)
        return path

    def _leads_to_a_grant(self, relative: str) -> bool:
        parts = path_parts(relative)
        return any(path_parts(grant)[: len(parts)] == parts for grant in self._grants)

    def _ignored_in(self, repository: str) -> set[str]:
        if repository not in self._ignored:
            folder = Path(repository)
            options = []
            if not _is_kept_in_git(folder):
                # A `.gitignore` counts outside a repository too, and where an outer one ignores the whole project.
                options = [f"--git-dir={self._empty_repository()}", "--work-tree=."]
            listing = git.git(folder, *options, *_LIST_IGNORED)
            self._ignored[repository] = {casefold_path(path.rstrip("/")) for path in listing.split("\0") if path}
        return self._ignored[repository]

    def _empty_repository(self) -> Path:
        for name in ("objects", "refs"):
            place = self._home.folder("empty.git", name).parent
        if not (place / "HEAD").exists():
            write_atomically(place / "HEAD", b"ref: refs/heads/main\n")
        return place


def _real_path(path: str) -> str:
    """Return the real path, or an empty string at a loop of links."""
    real = os.path.realpath(path)
    # At a loop, `realpath` gives up and leaves later links unfollowed.
    if os.path.realpath(real) != real:
        return ""
    return real


def _covers(grant: str, path: str) -> bool:
    grant_parts = path_parts(grant)
    parts = path_parts(path)[: len(grant_parts)]
    if parts == grant_parts:
        return True
    if "*" not in grant or len(parts) != len(grant_parts):
        return False
    return all(map(fnmatchcase, parts, grant_parts))


def _is_kept_in_git(folder: Path) -> bool:
    if not git.is_in_repository(folder):
        return False
    try:
        return (folder / ".git").exists() or not git.git(folder, "check-ignore", ".")
    except git.GitError:
        # `check-ignore` exits with an error to say "not ignored". A real error shows up in the listing.
        return True
