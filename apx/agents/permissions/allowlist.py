"""The read policy as a list of paths, for a sandbox that can only allow.

A folder in a list stands for all that is in it. One that has something hidden inside is replaced by its other entries.
Links are left out, since a sandbox judges what they lead to. All paths are real and absolute.
"""

import os
from pathlib import Path

from apx.agents.permissions.credentials import DEPENDENCY_FOLDERS
from apx.agents.permissions.paths import is_within, path_parts
from apx.agents.permissions.read import Hidden, ReadPolicy


def readable_paths(policy: ReadPolicy, *, dependencies: bool = False) -> list[str]:
    """Return the fewest paths that cover what the agent may read, and the dependency folders too if asked."""
    return _Walk(policy, dependencies).allowed(".")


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


class _Walk:
    """One pass over a folder. If it comes upon `project`, that policy takes over."""

    def __init__(self, policy: ReadPolicy, dependencies: bool, project: ReadPolicy | None = None) -> None:
        self._policy = policy
        self._dependencies = dependencies
        self._project = project
        self._project_folder = str(project.folder) if project else None

    def allowed(self, relative: str) -> list[str]:
        real = self._policy.absolute(relative)
        if self._policy.why_hidden(relative):
            return []
        if not os.path.isdir(real):
            return [real]
        return self._allowed_in(relative, real)

    def _allowed_in(self, folder: str, real: str) -> list[str]:
        if self._project and real == self._project_folder:
            return readable_paths(self._project, dependencies=self._dependencies)
        try:
            with os.scandir(real) as scan:
                entries = list(scan)
        except OSError:
            return []
        prefix = "" if folder == "." else f"{folder}/"
        must_check = self._policy.may_hide_any(folder, [entry.name for entry in entries])
        allowed: list[str] = []
        is_whole = True
        for entry in entries:
            if entry.is_file(follow_symlinks=False) and not must_check:
                allowed.append(entry.path)
            elif not entry.is_symlink():
                paths = self._allowed_of(entry, prefix + entry.name, must_check)
                is_whole = is_whole and paths == [entry.path]
                allowed += paths
        if is_whole and not self._is_only_a_way_in(folder, must_check):
            return [real]
        return allowed

    def _allowed_of(self, entry: os.DirEntry[str], relative: str, must_check: bool) -> list[str]:
        reason = self._policy.why_hidden(relative) if must_check else None
        if not entry.is_dir():
            return [] if reason else [entry.path]
        if self._dependencies and _holds_dependencies(entry) and reason in (None, Hidden.IGNORED):
            return [entry.path]
        if reason:
            return []
        return self._allowed_in(relative, entry.path)

    def _is_only_a_way_in(self, folder: str, must_check: bool) -> bool:
        """Return whether a file that is made in a folder later would be hidden, whatever its name."""
        return must_check and folder != "." and self._policy.why_hidden(f"{folder}/new") is not None


def _holds_dependencies(folder: os.DirEntry[str]) -> bool:
    """Python's standard library counts too: the keys in it are those of its tests, and it is slow to look through."""
    if folder.name in DEPENDENCY_FOLDERS:
        return True
    return folder.name.startswith("python") and os.path.isfile(f"{folder.path}/os.py")
