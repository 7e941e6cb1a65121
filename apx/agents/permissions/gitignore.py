"""Asking git which of a folder's files it ignores."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from apx.agents.permissions.paths import casefold_path
from apx.system import git
from apx.system.files import write_atomically
from apx.system.home import Home

_EVERYTHING = "."
_LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


@dataclass(frozen=True)
class _Listing:
    """What one repository ignores, and the folders that those paths are directly in."""

    paths: set[str]
    parents: set[str]


class IgnoredFiles:
    """What git ignores in a folder. A repository nested in the folder has rules of its own."""

    def __init__(self, home: Home, root: str, inside: str = ".") -> None:
        """Make the set for a root. `inside` is the folder in it that the paths asked about are relative to."""
        self._inside = inside
        self._home = home
        self._root = root
        self._listing = cache(self._list)
        self._place = cache(self._find_place)

    def __contains__(self, relative: str) -> bool:
        return relative != "." and self._is_ignored(self._from_root(relative))

    def _from_root(self, relative: str) -> str:
        return f"{self._inside}/{relative}".removeprefix("./").removesuffix("/.")

    def _is_ignored(self, relative: str) -> bool:
        parent, _, name = relative.rpartition("/")
        place = self._place(parent)
        if place is None:
            return True
        repository, prefix = place
        ignored = self._listing(repository).paths
        return _EVERYTHING in ignored or casefold_path(prefix + name) in ignored

    def any_directly_in(self, folder: str) -> bool:
        folder = self._from_root(folder)
        place = self._place("" if folder == "." else folder)
        if place is None:
            return True
        repository, prefix = place
        return casefold_path(prefix[:-1]) in self._listing(repository).parents

    def _find_place(self, folder: str) -> tuple[str, str] | None:
        """Return the repository that rules a folder and the folder's prefix in it, or None if it is ignored."""
        if not folder:
            return self._root, ""
        parent, _, name = folder.rpartition("/")
        place = self._place(parent)
        if place is None or self._is_ignored(folder):
            return None
        if os.access(f"{self._root}/{folder}/.git", os.F_OK):
            return f"{self._root}/{folder}", ""
        repository, prefix = place
        return repository, f"{prefix}{name}/"

    def _list(self, repository: str) -> _Listing:
        folder = Path(repository)
        options = []
        if not _is_kept_in_git(folder):
            # A `.gitignore` counts outside a repository too, and where an outer one ignores the whole project.
            options = [f"--git-dir={self._empty_repository()}", "--work-tree=."]
        listing = git.git(folder, *options, *_LIST_IGNORED)
        paths = {casefold_path(path.rstrip("/")) for path in listing.split("\0") if path}
        return _Listing(paths, {path.rpartition("/")[0] for path in paths})

    def _empty_repository(self) -> Path:
        git_dir = self._home.folder("empty.git")
        for name in ("objects", "refs"):
            (git_dir / name).mkdir(exist_ok=True)
        if not (git_dir / "HEAD").exists():
            write_atomically(git_dir / "HEAD", b"ref: refs/heads/main\n")
        return git_dir


def _is_kept_in_git(folder: Path) -> bool:
    return git.is_in_repository(folder) and ((folder / ".git").exists() or not git.is_ignored(folder, "."))
