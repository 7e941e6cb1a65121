"""The read policy as a list of paths, for a sandbox that can only allow.

A folder in a list stands for all that is in it. One that has something hidden inside is replaced by its other entries.
Links are left out, since a sandbox judges what they lead to. All paths are real and absolute.
"""

import os
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from apx.agents.permissions.credentials import DEPENDENCY_FOLDERS, VIRTUAL_ENVIRONMENTS, is_credential_path
from apx.agents.permissions.paths import is_within, path_parts
from apx.agents.permissions.read import Hidden, ReadPolicy

_NOT_READ_AHEAD = DEPENDENCY_FOLDERS | {".git"}


def readable_paths(policy: ReadPolicy, *, dependencies: bool = False) -> list[str]:
    """Return the fewest paths that cover what the agent may read, and the dependency folders too if asked."""
    walk = _Walk(policy, dependencies)
    walk.read_ahead()
    return walk.allowed(".")


def readable_paths_in(policy: ReadPolicy, path: str | Path, *, use_gitignore: bool = True) -> list[str]:
    """Return the fewest paths that cover what may be read of a file or folder that a server needs, wherever it is.

    Naming an ignored path opens it, but nothing opens credentials, `.git` or apx's own files. Pass
    `use_gitignore=False` for an installation: pyenv and nvm are repositories that ignore what they install.
    """
    real = os.path.realpath(path)
    if not os.path.exists(real):
        return []
    if is_within(real, str(policy.folder)):
        relative = os.path.relpath(real, policy.folder)
        if policy.why_hidden(relative) is Hidden.IGNORED:
            policy = ReadPolicy(policy.home, policy.folder, policy.grants, policy.env_files, use_gitignore=False)
        return _Walk(policy, dependencies=True).allowed(relative)
    machine = ReadPolicy(policy.home, Path("/"), env_files=policy.env_files, use_gitignore=False)
    if machine.why_hidden(real.lstrip("/") or "."):
        return []
    if not os.path.isdir(real) or not DEPENDENCY_FOLDERS.isdisjoint(path_parts(real)):
        return [real]
    outside = ReadPolicy(policy.home, Path(real), env_files=policy.env_files, use_gitignore=use_gitignore)
    return _Walk(outside, dependencies=True, project=policy).allowed(".")


class _Listing(NamedTuple):
    """The names in a folder, without its links."""

    files: list[str]
    folders: list[str]


class _Walk:
    """One pass over a folder. If it comes upon `project`, that policy takes over."""

    def __init__(self, policy: ReadPolicy, dependencies: bool, project: ReadPolicy | None = None) -> None:
        self._policy = policy
        self._dependencies = dependencies
        self._project = project
        self._project_folder = str(project.folder) if project else None
        self._listings: dict[str, _Listing | None] = {}

    def allowed(self, relative: str) -> list[str]:
        real = self._policy.absolute(relative)
        if self._policy.why_hidden(relative):
            return []
        if not os.path.isdir(real):
            return [real]
        return self._allowed_in(relative, real)

    def read_ahead(self) -> None:
        """List folders for as long as git takes to say what it ignores, since each takes about as long as the other."""
        pending = deque([str(self._policy.folder)])
        with ThreadPoolExecutor(1) as pool:
            asking_git = pool.submit(self._policy.may_hide_any, ".", ())
            while pending and not asking_git.done():
                real = pending.popleft()
                listing = self._listings[real] = _list_folder(real)
                if listing:
                    pending += [_join(real, name) for name in listing.folders if name not in _NOT_READ_AHEAD]

    def _allowed_in(self, folder: str, real: str) -> list[str]:
        if self._project and real == self._project_folder:
            return readable_paths(self._project, dependencies=self._dependencies)
        listing = self._listings.pop(real, None) or _list_folder(real)
        if listing is None:
            return []
        prefix = "" if folder == "." else f"{folder}/"
        must_check = self._policy.may_hide_any(folder, listing.files + listing.folders)
        files = listing.files
        if must_check:
            files = [name for name in files if not self._policy.why_hidden(prefix + name)]
        is_whole = len(files) == len(listing.files)
        allowed: list[str] = []
        for name in listing.folders:
            path = _join(real, name)
            paths = self._allowed_of(prefix + name, path, must_check)
            is_whole = is_whole and paths == [path]
            allowed += paths
        if is_whole and not self._is_only_a_way_in(folder, must_check):
            return [real]
        return allowed + [_join(real, name) for name in files]

    def _allowed_of(self, folder: str, real: str, must_check: bool) -> list[str]:
        reason = self._policy.why_hidden(folder) if must_check else None
        if self._dependencies and _holds_dependencies(real) and reason in (None, Hidden.IGNORED):
            return _dependency_paths(real)
        if reason:
            return []
        return self._allowed_in(folder, real)

    def _is_only_a_way_in(self, folder: str, must_check: bool) -> bool:
        """Return whether a file that is made in a folder later would be hidden, whatever its name."""
        return must_check and folder != "." and self._policy.why_hidden(f"{folder}/new") is not None


def _list_folder(real: str) -> _Listing | None:
    """List a folder, or return None if it cannot be read."""
    files, folders = [], []
    try:
        with os.scandir(real) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                elif not entry.is_symlink():
                    files.append(entry.name)
    except OSError:
        return None
    return _Listing(files, folders)


def _join(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}"


def _dependency_paths(real: str) -> list[str]:
    """Return a dependency folder whole, unless it is a virtual environment with credentials at its top."""
    if os.path.basename(real) not in VIRTUAL_ENVIRONMENTS:
        return [real]
    listing = _list_folder(real)
    if listing is None:
        return [real]
    names = listing.files + listing.folders
    allowed = [_join(real, name) for name in names if not is_credential_path(real, name)]
    if len(allowed) == len(names):
        return [real]
    return allowed


def _holds_dependencies(real: str) -> bool:
    name = real.rpartition("/")[2]
    if name in DEPENDENCY_FOLDERS:
        return True
    # Python's standard library counts too: the keys in it are those of its tests, and it is slow to look through.
    return name.startswith("python") and os.path.isfile(f"{real}/os.py")
