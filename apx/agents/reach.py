"""Which of a project's files an agent may read.

Paths within the project are plain text here: a search judges every file, and path objects would triple its time.
"""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from apx.agents.texts import OwnFiles
from apx.errors import ApxError
from apx.system import git
from apx.system.files import write_atomically
from apx.system.home import Home

_EVERYTHING = "."
_LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


def folded(path: str) -> str:
    """The path as the most forgiving file system reads it: without letter case, composition or invisible marks."""
    if not path.isascii():
        path = "".join(c for c in unicodedata.normalize("NFD", path) if unicodedata.category(c) != "Cf")
    return path.casefold()


def parts_of(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def is_within(path: str, folder: str) -> bool:
    """Of two full paths. A folder is within itself."""
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def is_private(path: str) -> bool:
    return "/.env" in folded(f"/{path}")


def is_granted(path: str, grants: Sequence[str]) -> bool:
    """A grant is a folder, a file or a pattern such as `reports/*.md`."""
    return any(_covers(grant, path) for grant in grants)


def grant_for(path: str) -> str:
    """What the owner would most likely write to allow it."""
    return f"{os.path.dirname(path)}/" if "/" in path and not is_private(path) else path


class Reach:
    """For one tool call, since it remembers folders and what git ignores. It blocks, so it belongs in a thread."""

    def __init__(self, home: Home, folder: Path, grants: Sequence[str] = ()) -> None:
        self.folder = folder.resolve()
        self._root = str(self.folder)
        self._home = home
        self._own = OwnFiles(home)
        self._grants = grants
        self._ignored: dict[str, set[str]] = {}
        self._real_folder = cache(_resolved)
        self._exists = cache(os.path.exists)

    def locate(self, asked: str) -> str:
        """Where a path leads within the project, once its links are followed. No grant reaches past this."""
        parts = parts_of(asked)
        if asked.startswith(("/", "~/")) or ".." in parts or "\0" in asked:
            raise ApxError(f"Refused: `{asked}` is not a path inside the project. No grant allows `..` or a full path.")
        real = self._follow(parts)
        if not is_within(real, self._root):
            raise ApxError(f"Refused: `{asked}` is a link that leads out of the project. No grant allows that.")
        inside = real.removeprefix(self._root).lstrip("/") or "."
        if "/.git/" in folded(f"/{asked}/{inside}/"):
            raise ApxError(f"Refused: `{asked}` is git's own. No grant allows it.")
        # A followed remote's checkout and an extension's skills are themselves kept in the state folder.
        if real in self._own and self._root not in self._own:
            raise ApxError(f"Refused: `{asked}` is apx's own. No grant allows it.")
        return inside

    def readable(self, asked: str) -> str:
        """Its real, full path."""
        inside = self.locate(asked)
        real = f"{self._root}/{inside}"
        if is_granted(inside, self._grants):
            return real
        if is_private(inside) or is_private(asked):
            reason = "may hold credentials"
        elif self.is_ignored(inside) and not self._leads_to_a_grant(inside):
            reason = "is ignored by git"
        else:
            return real
        grant = f"{inside}/" if os.path.isdir(real) else grant_for(inside)
        raise ApxError(f"Refused: `{asked}` {reason}. The owner can allow it with `tools.read: [{grant}]`.")

    def entries(self, folder: str) -> Iterator[tuple[str, str]]:
        """What may be read directly in a folder: each entry's path in the project, and its real one."""
        parents = parts_of(folder)
        for name in sorted(os.listdir(self.readable(folder))):
            path = "/".join((*parents, name))
            try:
                yield path, self.readable(path)
            except git.GitError:
                raise
            except ApxError:
                continue

    def files(self, start: str) -> Iterator[tuple[str, str]]:
        """The same, at any depth. Links to folders are not followed, so there are no loops."""
        ahead = [(start, self.readable(start))]
        while ahead:
            path, real = ahead.pop()
            if not os.path.isdir(real):
                yield path, real
            elif path == start or (not (self.folder / path).is_symlink() and os.access(real, os.R_OK | os.X_OK)):
                ahead += reversed(list(self.entries(path)))

    def is_ignored(self, inside: str) -> bool:
        """A repository inside the project has rules of its own."""
        repository, below = self._root, ""
        for part in parts_of(inside):
            if below and self._exists(f"{repository}/{below}.git"):
                repository, below = f"{repository}/{below[:-1]}", ""
            if not self._ignored_in(repository).isdisjoint((folded(below + part), _EVERYTHING)):
                return True
            below += f"{part}/"
        return False

    def _follow(self, parts: list[str]) -> str:
        if not parts:
            return self._root
        path = os.path.join(self._real_folder("/".join((self._root, *parts[:-1]))), parts[-1])
        return _resolved(path) if os.path.islink(path) else path

    def _leads_to_a_grant(self, inside: str) -> bool:
        parts = parts_of(inside)
        return any(parts_of(grant)[: len(parts)] == parts for grant in self._grants)

    def _ignored_in(self, repository: str) -> set[str]:
        if repository not in self._ignored:
            folder = Path(repository)
            # A `.gitignore` counts outside a repository too, and where an outer one ignores the whole project.
            options = () if _is_kept_in_git(folder) else (f"--git-dir={self._empty_repository()}", "--work-tree=.")
            listing = git.git(folder, *options, *_LIST_IGNORED)
            self._ignored[repository] = {folded(path.rstrip("/")) for path in listing.split("\0") if path}
        return self._ignored[repository]

    def _empty_repository(self) -> Path:
        for name in ("objects", "refs"):
            place = self._home.folder("empty.git", name).parent
        if not (place / "HEAD").exists():
            write_atomically(place / "HEAD", b"ref: refs/heads/main\n")
        return place


def _resolved(path: str) -> str:
    """Empty where it leads nowhere: at a loop of links, `realpath` gives up and leaves later ones unfollowed."""
    real = os.path.realpath(path)
    return real if os.path.realpath(real) == real else ""


def _covers(grant: str, path: str) -> bool:
    wanted = parts_of(grant)
    parts = parts_of(path)[: len(wanted)]
    return parts == wanted or ("*" in grant and len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted)))


def _is_kept_in_git(folder: Path) -> bool:
    if not git.is_in_repository(folder):
        return False
    try:
        return (folder / ".git").exists() or not git.git(folder, "check-ignore", ".")
    except git.GitError:
        return True  # It fails to say "not ignored". Any real trouble shows in the listing.
