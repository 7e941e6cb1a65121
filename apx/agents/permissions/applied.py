"""What the applied routines and servers of all projects run, since a command can name another project's file."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from apx.ledger import Ledger, projects, routines, servers
from apx.spec.interpolation import expand_folder_variables
from apx.spec.routine import Routine
from apx.spec.servers import Server
from apx.system import scripts
from apx.system.shell import candidate_paths, files_run_by, overwritten_paths, script_folders

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB")
_MAX_CACHED_SPECS = 32_768


class AppliedCommand(NamedTuple):
    """A routine or server, whose commands may run files."""

    folder: Path
    kind: type[Routine] | type[Server]
    spec: str


class NamedCode(NamedTuple):
    """What the commands of one routine or server name, as they write it. Each is a path or a pattern."""

    scripts: frozenset[str]
    """The files that they may run."""
    folders: frozenset[str]
    """The folders that they take scripts or modules from."""


@lru_cache(maxsize=_MAX_CACHED_SPECS)
def named_code(kind: type[Routine] | type[Server], spec: str) -> NamedCode:
    """Read a spec's commands. Every write asks this of every spec, so the answers are kept."""
    declared = kind.model_validate_json(spec)
    folders = {folder for command in declared.commands for folder in script_folders(command)}
    for name in _SEARCH_PATHS:
        if name in declared.env:
            folders.update(declared.env[name].split(":"))
    return _shared(NamedCode(frozenset(_scripts_of(declared.commands)), frozenset(folders)))


@lru_cache(maxsize=_MAX_CACHED_SPECS)
def _shared(named: NamedCode) -> NamedCode:
    """Return one copy of equal answers, to save memory: many routines run the same script."""
    return named


def _scripts_of(commands: list[str]) -> Iterator[str]:
    programs: set[str] = set()
    candidates: set[str] = set()
    outputs: set[str] = set()
    for command in commands:
        programs |= files_run_by(command)
        candidates |= candidate_paths(command)
        outputs |= overwritten_paths(command)
    for word in (candidates - outputs) | programs:
        is_script = word.lower().endswith(scripts.SUFFIXES)
        is_program = os.path.basename(word) in programs and word.strip(".") != ""
        if is_script or is_program:
            yield word


def applied_commands(ledger: Ledger) -> list[AppliedCommand]:
    found = []
    for project in projects.list_all(ledger):
        for spec in routines.specs(ledger, project.key):
            found.append(AppliedCommand(project.folder, Routine, spec))
        for server in servers.of_project(ledger, project.key).values():
            found.append(AppliedCommand(project.folder, Server, server.spec))
    return found


def applied_env_files(ledger: Ledger) -> set[str]:
    """Return the real path of every server's `envFile`."""
    found = set()
    for project in projects.list_all(ledger):
        for server in servers.of_project(ledger, project.key).values():
            env_file = Server.model_validate_json(server.spec).env_file
            if env_file:
                path = expand_folder_variables(env_file, project=".", user_home=str(Path.home()))
                found.add(os.path.realpath(project.folder / os.path.expanduser(path)))
    return found
