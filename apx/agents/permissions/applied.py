"""What the applied routines and servers of all projects run, since a command can name another project's file."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from apx.ledger import Ledger, projects, routines, servers
from apx.spec.interpolation import expand_folder_variables
from apx.spec.routine import Routine
from apx.spec.servers import Server
from apx.system import scripts
from apx.system.shell import candidate_paths, files_run_by, overwritten_paths, script_folders

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB")


@dataclass(frozen=True)
class AppliedCommand:
    """A routine or server, whose commands may run files."""

    folder: Path
    kind: type[Routine] | type[Server]
    spec: str

    @cached_property
    def _declared(self) -> Routine | Server:
        return self.kind.model_validate_json(self.spec)

    def script_paths(self) -> Iterator[str]:
        """Yield the absolute paths and patterns that it may run."""
        programs: set[str] = set()
        candidates: set[str] = set()
        outputs: set[str] = set()
        for command in self._declared.commands:
            programs |= files_run_by(command)
            candidates |= candidate_paths(command)
            outputs |= overwritten_paths(command)
        for word in (candidates - outputs) | programs:
            is_script = word.lower().endswith(scripts.SUFFIXES)
            is_program = os.path.basename(word) in programs and word.strip(".") != ""
            if is_script or is_program:
                yield self._absolute(word)

    def script_folders(self) -> Iterator[str]:
        """Yield the absolute paths and patterns of the folders that it takes scripts or modules from."""
        for command in self._declared.commands:
            yield from map(self._absolute, script_folders(command))
        for name in _SEARCH_PATHS:
            if name in self._declared.env:
                yield from map(self._absolute, self._declared.env[name].split(":"))

    def _absolute(self, word: str) -> str:
        word = re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", word)
        return os.path.normpath(os.path.join(self.folder, os.path.expanduser(word)))


def applied_commands(ledger: Ledger) -> list[AppliedCommand]:
    found = []
    for project in projects.list_all(ledger):
        for routine in routines.list_all(ledger, project.key):
            found.append(AppliedCommand(project.folder, Routine, routine.spec))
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
