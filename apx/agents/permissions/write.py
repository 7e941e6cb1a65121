"""The files that no agent may write, whatever its grants: those that instruct agents, and those that get run."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from apx.agents.permissions.read import casefold_path, is_env_path, is_within, path_parts
from apx.ledger import Ledger, projects, routines, servers
from apx.spec.interpolation import expand_folder_variables
from apx.spec.routine import Routine
from apx.spec.servers import Server
from apx.system import scripts
from apx.system.shell import files_run_by

_GLOB_CHARACTER = re.compile(r"[*?[]")


@dataclass(frozen=True)
class AppliedCommand:
    """An applied routine or server, whose commands may run files."""

    folder: Path
    kind: type[Routine] | type[Server]
    spec: str
    words: str


def applied_commands(ledger: Ledger) -> list[AppliedCommand]:
    """Return the applied routines and servers of all projects, since a command can name another project's file."""
    found = []
    for project in projects.list_all(ledger):
        for routine in routines.list_all(ledger, project.key):
            found.append(AppliedCommand(project.folder, Routine, routine.spec, routine.words))
        for server in servers.of_project(ledger, project.key).values():
            found.append(AppliedCommand(project.folder, Server, server.spec, server.words))
    return found


def protection_reason(folder: Path, requested: str, relative: str, applied: list[AppliedCommand]) -> str | None:
    """Return why no agent may write a path, or None if it is not protected.

    `relative` is where `requested` leads within the project. This blocks, so call it in a thread.
    """
    real = folder / relative
    target = casefold_path(str(real))
    names = set(path_parts(casefold_path(f"{requested}/{relative}")))
    project_folders = {folder} | {command.folder for command in applied}
    instruction_paths = map(_canonical_path, _instruction_paths(project_folders))
    if names & {".apc", "agents.md"} or any(is_within(target, path) for path in instruction_paths):
        return "holds routines or instructions"
    if ".gitignore" in names:
        return "decides what agents may read"
    if is_env_path(requested) or is_env_path(relative):
        return "sets variables for commands"
    if real.is_file() and real.stat().st_mode & 0o111:
        return "is a program"
    script_paths: set[str] = set()
    for command in set(applied):
        script_paths.update(_script_paths(command))
    if _is_named_by(target, script_paths):
        return "is run by a routine or a server"
    return None


def _script_paths(applied: AppliedCommand) -> Iterator[str]:
    """Yield the paths that a routine or server may run, as shell words that do not depend on the current folder."""
    if applied.words == "[]":
        return
    declared = applied.kind.model_validate_json(applied.spec)
    programs: set[str] = set()
    for command in declared.commands:
        programs |= files_run_by(command)
    for word in {*json.loads(applied.words), *programs}:
        is_script = word.lower().endswith(scripts.SUFFIXES)
        is_program = os.path.basename(word) in programs and word.strip(".") != ""
        if not (is_script or is_program):
            continue
        if word.startswith(("~", "$")):
            yield word
        else:
            yield os.path.join(applied.folder, word)
    if isinstance(declared, Server) and declared.env_file:
        env_file = expand_folder_variables(declared.env_file, project=".", user_home=str(Path.home()))
        yield os.path.join(applied.folder, env_file)


def _instruction_paths(folders: Iterable[Path]) -> Iterator[str]:
    """Yield the paths of instructions and routines that may be links to ordinary-looking places."""
    for folder in folders:
        yield f"{folder}/AGENTS.md"
        yield f"{folder}/.apc"
        for parent, subfolders, files in os.walk(folder / ".apc"):
            for name in subfolders + files:
                path = f"{parent}/{name}"
                if os.path.islink(path):
                    yield path


def _is_named_by(target: str, words: Iterable[str]) -> bool:
    """Return whether any of these shell words leads to the target."""
    name = os.path.basename(target)
    candidates = [word for word in words if _may_lead_to(name, word)]
    # The look-up starts from the root, since it drops whatever lies outside the folder that it is given.
    for path in scripts.named_paths(Path("/"), json.dumps(candidates)):
        resolved = _canonical_path(f"/{path}")
        if target == resolved:
            return True
        if _GLOB_CHARACTER.search(resolved) and fnmatchcase(target, resolved):
            return True
    return False


def _may_lead_to(name: str, word: str) -> bool:
    """Return whether a word could resolve to a file with this name.

    Resolving every word of thousands of routines is slow, and only a link or a pattern can end in another name.
    """
    if not word.startswith("/") or _GLOB_CHARACTER.search(word) or os.path.islink(word):
        return True
    return casefold_path(os.path.basename(word)) == name


def _canonical_path(path: str) -> str:
    return casefold_path(os.path.realpath(path))
