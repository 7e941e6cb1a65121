"""Which files an agent may write: never instructions, credentials or code. `write_file` and the sandbox ask here."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from apx.agents.permissions.applied import AppliedCommand
from apx.agents.permissions.code import PLAIN_TEXT, is_build_file, is_plain_text, is_script
from apx.agents.permissions.credentials import DEPENDENCY_FOLDERS, has_credential_name
from apx.agents.permissions.paths import casefold_path, covers, is_within, path_parts
from apx.agents.permissions.places import CodePlaces
from apx.agents.permissions.read import ReadPolicy, suggest_grant
from apx.errors import ApxError
from apx.system.text import as_line


class WritePolicy:
    """Decides which of a project's files an agent may write. It caches and blocks, as a `ReadPolicy` does."""

    def __init__(self, reading: ReadPolicy, grants: Sequence[str], applied: Iterable[AppliedCommand]) -> None:
        self.folder = reading.folder
        self._reading = reading
        self._grants = grants
        self._places = CodePlaces(self.folder, applied)
        self.code_under = cache(self._find_code)

    def resolve_writable(self, requested: str) -> str:
        """Return a file's path relative to the project if the agent may write it, or raise an ApxError."""
        relative = self._reading.resolve_relative(requested)
        reason = self.why_protected(relative) or _why_name_is_protected(requested)
        if reason:
            raise ApxError(f"Refused: `{requested}` {reason}. No grant lets an agent write it.")
        grants = [grant for grant in self._grants if covers(grant, relative)]
        if not grants:
            grant = suggest_grant(relative)
            raise ApxError(
                f"Refused: `{requested}` is not granted. The owner can allow it with `tools.write: [{grant}]`."
            )
        if is_plain_text(relative):
            return relative
        code = _code_folder_among(path_parts(relative)[:-1])
        if code is None and all(map(self.code_under, grants)):
            code = self.code_under(grants[0])
        if code:
            raise ApxError(
                f"Refused: only {PLAIN_TEXT} files can be written under `{grants[0]}`, because {code}. "
                f"For `{requested}`, the owner can grant a folder that holds no code."
            )
        return relative

    def describe_limit(self, grant: str) -> str | None:
        """Return a sentence for the owner if a grant covers code, and so allows only plain text."""
        code = self.code_under(grant)
        if code is None or is_plain_text(grant):
            return None
        return as_line(f"Only {PLAIN_TEXT} files can be written under `{grant}`, because {code}.")

    def why_protected(self, relative: str) -> str | None:
        """Return why no grant lets an agent write a path, or None. The path is relative, and has no links."""
        real = self._reading.absolute(relative)
        target = casefold_path(real)
        if self._reading.is_hidden_by_path(relative) and not self._reading.holds_credentials(relative):
            return "is git's or apx's own"
        if any(is_within(target, path) for path in self._places.instructions):
            return "holds routines or instructions"
        reason = _why_name_is_protected(relative)
        if reason:
            return reason
        if self._reading.holds_credentials(relative):
            return "may hold credentials"
        if is_script(real):
            return "is a script or a program"
        if self._places.is_run(target):
            return "is run by a routine or a server"
        return None

    def writable_paths(self) -> list[str]:
        """Return the real paths that a sandbox may let a server write: granted folders, each whole, and granted files.

        A folder that is not there yet is listed too. A pattern gives only the paths that match it now.
        """
        paths: set[str] = set()
        for grant in self._grants:
            if self.why_not_for_servers(grant) is None:
                paths.update(self._reading.absolute(path) for path in self._expand(grant))
        return sorted(paths)

    def why_not_for_servers(self, grant: str) -> str | None:
        """Return why a server cannot write under a grant. A sandbox cannot tell one file in a folder from another."""
        code = self.code_under(grant)
        starts = self._expand(grant)
        if code and not (starts and all(map(self._is_plain_text_file, starts))):
            return code
        if not starts:
            return "no such file is there yet, and a server can make new files only in a granted folder"
        for start in starts:
            for path in (start, *(path for path, _ in self._walk(start))):
                reason = self._why_unwritable(path, start)
                if reason:
                    return f"`{path}` {reason}"
            start_path = casefold_path(self._reading.absolute(start))
            if any(is_within(path, start_path) for path in self._places.instructions):
                return f"`{start}` holds routines or instructions"
            if any(is_within(casefold_path(path), start_path) for path in self._reading.env_files):
                return f"`{start}` is the place of a server's `envFile`"
        return None

    def _why_unwritable(self, path: str, start: str) -> str | None:
        if path != start and not has_credential_name(path) and not self._reading.is_hidden_by_path(path):
            # Scripts have been looked for already.
            return _why_name_is_protected(path)
        try:
            if self._reading.resolve_relative(path) != path:
                return "is a link"
        except ApxError:
            return "is out of reach"
        return self.why_protected(path)

    def _is_plain_text_file(self, relative: str) -> bool:
        return is_plain_text(relative) and os.path.isfile(self._reading.absolute(relative))

    def _find_code(self, grant: str) -> str | None:
        """Return a clause that says how a grant covers a folder that holds code, or None if it covers none."""
        parts = path_parts(grant)
        if not parts:
            return "it is the project's top"
        if "*" in grant:
            # A pattern can match a new file beside the scripts of the folder that it starts in.
            return self.code_under(grant.partition("*")[0].rpartition("/")[0] + "/")
        if self._is_folder(grant):
            return _code_folder_among(parts) or self._find_code_in("/".join(parts))
        if is_build_file(grant):
            return self.code_under("/".join(parts[:-1]) + "/")
        return _code_folder_among(parts[:-1]) or self._find_code_in("/".join(parts))

    def _is_folder(self, grant: str) -> bool:
        """Return whether a grant is for a folder. One that is not there yet is, unless it is named like a file."""
        path = self.folder / grant
        if os.path.lexists(path):
            return os.path.isdir(path)
        return grant.endswith("/") or not ("." in path.name or is_build_file(grant))

    def _find_code_in(self, folder: str) -> str | None:
        real = casefold_path(self._reading.absolute(folder))
        if self._places.supplies_scripts(real):
            return f"a command takes scripts from `{folder}/`"
        for path, entry in self._walk(folder):
            if entry.is_dir(follow_symlinks=False):
                if _code_folder_among([entry.name]):
                    return f"`{path}/` is a folder of settings or code"
            elif is_script(entry.path):
                return f"`{path}` is a script or a program"
        for script in self._places.scripts:
            if is_within(casefold_path(script), real) and os.path.isfile(script):
                return f"`{os.path.relpath(script, self.folder)}` is run by a routine or a server"
        return None

    def _expand(self, grant: str) -> list[str]:
        relative = "/".join(path_parts(grant)) or "."
        if "*" in grant:
            return [path for path in glob.glob(relative, root_dir=self.folder) if covers(grant, path)]
        if self._is_folder(grant) or os.path.lexists(self.folder / relative):
            return [relative]
        return []

    def _walk(self, start: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        pending = [start]
        while pending:
            folder = pending.pop()
            try:
                entries = list(os.scandir(self._reading.absolute(folder)))
            except OSError:
                continue
            for entry in entries:
                path = f"{folder}/{entry.name}"
                yield path, entry
                if entry.is_dir(follow_symlinks=False):
                    pending.append(path)


def _why_name_is_protected(path: str) -> str | None:
    names = set(path_parts(casefold_path(path)))
    if names & {".apc", "agents.md"}:
        return "holds routines or instructions"
    if ".gitignore" in names:
        return "decides what agents may read"
    if any(name.startswith(".env") for name in names):
        return "sets variables for commands"
    return None


def _code_folder_among(folders: list[str]) -> str | None:
    for name in folders:
        if casefold_path(name).startswith(".") or casefold_path(name) in DEPENDENCY_FOLDERS:
            return f"`{name}/` is a folder of settings or code"
    return None
