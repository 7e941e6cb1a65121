"""Where the scripts and instructions of applied projects really are, once links are followed."""

import glob
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path

from apx.agents.permissions.applied import AppliedCommand, NamedCode, named_code
from apx.agents.permissions.paths import casefold_path, is_within, path_parts


class CodePlaces:
    """The places that matter to writes in one project's folder. Each kind is looked up when first needed."""

    def __init__(self, folder: Path, applied: Iterable[AppliedCommand]) -> None:
        self._folder = folder
        self._applied = list(applied)

    def supplies_scripts(self, folder: str) -> bool:
        """Return whether a command takes scripts from this real, case-folded folder, or from one inside it."""
        return any(_may_be_within(place, folder) for place in self._script_folders)

    def is_run(self, target: str) -> bool:
        """Return whether a command may run the file at this real, case-folded path."""
        for script in map(casefold_path, self.scripts):
            if target == script or (glob.has_magic(script) and fnmatchcase(target, script)):
                return True
        return False

    @cached_property
    def scripts(self) -> set[str]:
        """The real paths and patterns of the files that commands may run."""
        named = _absolute_paths((folder, named.scripts) for folder, named in self._named)
        for pattern in [path for path in named if "*" in path and is_within(path, str(self._folder))]:
            named.update(glob.glob(pattern))
        real_folder = cache(os.path.realpath)
        paths = set()
        for path in named:
            parent, name = os.path.split(path)
            paths.add(os.path.realpath(path) if os.path.islink(path) else os.path.join(real_folder(parent), name))
        return paths

    @cached_property
    def _script_folders(self) -> set[str]:
        named = _absolute_paths((folder, named.folders) for folder, named in self._named)
        return set(map(_canonical_path, named))

    @cached_property
    def _named(self) -> set[tuple[Path, NamedCode]]:
        return {(folder, named_code(kind, spec)) for folder, kind, spec in self._applied}

    @cached_property
    def instructions(self) -> set[str]:
        """The real paths of instructions and routines, which may be links to ordinary-looking places."""
        paths = []
        for folder in {self._folder} | {command.folder for command in self._applied}:
            paths += [f"{folder}/AGENTS.md", f"{folder}/.apc"]
            for parent, subfolders, files in os.walk(folder / ".apc"):
                paths += filter(os.path.islink, (f"{parent}/{name}" for name in subfolders + files))
        return set(map(_canonical_path, paths))


def _absolute_paths(words_by_folder: Iterable[tuple[Path, frozenset[str]]]) -> set[str]:
    """Return the paths that commands' words stand for, from the folders that the commands start in."""
    distinct = {(folder, word) for folder, words in words_by_folder for word in words if "\0" not in word}
    paths = set()
    for folder, word in distinct:
        path = os.path.expanduser(re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", word))
        paths.add(os.path.normpath(os.path.join(folder, path)))
    return paths


def _may_be_within(pattern: str, folder: str) -> bool:
    """Return whether a path or pattern can name this folder, or one inside it."""
    patterns, parts = path_parts(pattern), path_parts(folder)
    if len(patterns) < len(parts):
        return "**" in patterns and _may_be_within(pattern + "/*", folder)
    return all(part == each or fnmatchcase(part, each) for part, each in zip(parts, patterns, strict=False))


def _canonical_path(path: str) -> str:
    return casefold_path(os.path.realpath(path))
