"""Which of a project's files an agent may read."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from apx.agents.texts import OwnFiles
from apx.errors import ApxError
from apx.system import git
from apx.system.files import write_atomically
from apx.system.home import Home

_EVERYTHING = PurePosixPath()
_LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


def folded(path: str | os.PathLike[str]) -> PurePosixPath:
    """The path as the most forgiving file system reads it: without letter case, composition or invisible marks."""
    text = os.fspath(path)
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) != "Cf")
    return PurePosixPath(text.casefold())


def is_private(path: PurePosixPath) -> bool:
    return any(part.startswith(".env") for part in folded(path).parts)


def is_granted(path: PurePosixPath, grants: Sequence[str]) -> bool:
    """A grant is a folder, a file or a pattern such as `reports/*.md`."""
    return any(
        path.is_relative_to(grant)
        or ("*" in grant and any(f.match(f"/{grant}") for f in ("/" / path, *("/" / path).parents)))
        for grant in grants
    )


def grant_for(path: PurePosixPath) -> str:
    """What the owner would most likely write to allow it."""
    return f"{path.parent}/" if path.parent.parts and not is_private(path) else str(path)


class Reach:
    """For one tool call, since it remembers what git ignores. It blocks, so it belongs in a thread."""

    def __init__(self, home: Home, folder: Path, grants: Sequence[str] = ()) -> None:
        self.folder = folder.resolve()
        self._home = home
        self._own = OwnFiles(home)
        self._grants = grants
        self._ignored: dict[Path, set[PurePosixPath]] = {}

    def locate(self, asked: str) -> PurePosixPath:
        """Where a path leads within the project, once its links are followed. No grant reaches past this."""
        path = PurePosixPath(asked)
        if path.is_absolute() or ".." in path.parts or asked.startswith("~/") or "\0" in asked:
            raise ApxError(f"Refused: `{asked}` is not a path inside the project. No grant allows `..` or a full path.")
        real = Path(os.path.realpath(self.folder / path))
        if not real.is_relative_to(self.folder):
            raise ApxError(f"Refused: `{asked}` is a link that leads out of the project. No grant allows that.")
        inside = PurePosixPath(real.relative_to(self.folder))
        if ".git" in (*folded(path).parts, *folded(inside).parts):
            raise ApxError(f"Refused: `{asked}` is git's own. No grant allows it.")
        # A followed remote's checkout and an extension's skills are themselves kept in the state folder.
        if real in self._own and self.folder not in self._own:
            raise ApxError(f"Refused: `{asked}` is apx's own. No grant allows it.")
        return inside

    def readable(self, asked: str) -> Path:
        inside = self.locate(asked)
        if is_granted(inside, self._grants):
            return self.folder / inside
        if is_private(inside) or is_private(PurePosixPath(asked)):
            reason = "may hold credentials"
        elif self.is_ignored(inside) and not self._leads_to_a_grant(inside):
            reason = "is ignored by git"
        else:
            return self.folder / inside
        grant = f"{inside}/" if (self.folder / inside).is_dir() else grant_for(inside)
        raise ApxError(f"Refused: `{asked}` {reason}. The owner can allow it with `tools.read: [{grant}]`.")

    def entries(self, folder: str) -> Iterator[tuple[str, Path]]:
        """What may be read directly in a folder: each entry's path in the project, and its real one."""
        for name in sorted(os.listdir(self.readable(folder))):
            path = str(PurePosixPath(folder, name))
            try:
                yield path, self.readable(path)
            except git.GitError:
                raise
            except ApxError:
                continue

    def files(self, start: str) -> Iterator[tuple[str, Path]]:
        """The same, at any depth. Links to folders are not followed, so there are no loops."""
        ahead = [(start, self.readable(start))]
        while ahead:
            path, real = ahead.pop()
            if not real.is_dir():
                yield path, real
            elif path == start or (not (self.folder / path).is_symlink() and os.access(real, os.R_OK | os.X_OK)):
                ahead += reversed(list(self.entries(path)))

    def _leads_to_a_grant(self, inside: PurePosixPath) -> bool:
        return any(PurePosixPath(grant).is_relative_to(inside) for grant in self._grants)

    def is_ignored(self, inside: PurePosixPath) -> bool:
        """A repository inside the project has rules of its own."""
        repository, below = self.folder, PurePosixPath()
        for part in inside.parts:
            below /= part
            if not self._ignored_in(repository).isdisjoint((folded(below), _EVERYTHING)):
                return True
            if os.path.exists(f"{repository}/{below}/.git"):
                repository, below = repository / below, PurePosixPath()
        return False

    def _ignored_in(self, folder: Path) -> set[PurePosixPath]:
        if folder not in self._ignored:
            # A `.gitignore` counts outside a repository too, and where an outer one ignores the whole project.
            options = () if _is_kept_in_git(folder) else (f"--git-dir={self._empty_repository()}", "--work-tree=.")
            listing = git.git(folder, *options, *_LIST_IGNORED)
            self._ignored[folder] = {folded(path) for path in listing.split("\0") if path}
        return self._ignored[folder]

    def _empty_repository(self) -> Path:
        for name in ("objects", "refs"):
            place = self._home.folder("empty.git", name).parent
        if not (place / "HEAD").exists():
            write_atomically(place / "HEAD", b"ref: refs/heads/main\n")
        return place


def _is_kept_in_git(folder: Path) -> bool:
    if not git.is_in_repository(folder):
        return False
    try:
        return (folder / ".git").exists() or not git.git(folder, "check-ignore", ".")
    except git.GitError:
        return True  # It fails to say "not ignored". Any real trouble shows in the listing.
