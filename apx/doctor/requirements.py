"""Checking that this machine has what the applied routines and servers need."""

import os
import shlex
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from apx.agents.mcp import servers
from apx.doctor.result import CheckResult, broken, ok
from apx.errors import ApxError
from apx.ledger import projects, routines
from apx.ledger.projects import Project
from apx.reconcile.lint import RoutineLinter
from apx.service import install
from apx.spec.interpolation import Interpolator
from apx.spec.servers import Server
from apx.spec.stored_routine import StoredRoutine
from apx.system.process import find_bash
from apx.system.shell import programs_needed
from apx.system.text import join_first
from apx.timetable.slots import is_for_this_machine
from apx.workspace import Workspace

_PRINT_MISSING_SCRIPT = 'while read -r name; do command -v -- "$name" >/dev/null || printf "%s\\n" "$name"; done'

_NamesByProblem = dict[str, list[str]]
"""Maps each problem to the names of the routines and servers that have it."""


class _Dependent(NamedTuple):
    """A routine or a server, with the commands that it runs and the requirements that it lacks."""

    name: str
    project: Project
    commands: list[str]
    has_own_path: bool
    missing: list[str]


def check_requirements(workspace: Workspace) -> Iterator[CheckResult]:
    dependents: list[_Dependent] = []
    for project in projects.list_all(workspace.ledger):
        dependents += _routine_dependents(workspace, project)
        dependents += _server_dependents(workspace, project)
    problems = _command_problems(workspace, dependents)
    for dependent in dependents:
        for problem in dependent.missing:
            problems[problem].append(dependent.name)
    for problem, names in problems.items():
        yield broken(f"{join_first(names)}: {problem}")
    if not problems:
        yield ok("Those that are on here lack no program, secret, agent, model, server or channel.")


def _routine_dependents(workspace: Workspace, project: Project) -> Iterator[_Dependent]:
    linter = RoutineLinter(workspace, project, time.time())
    for routine in routines.list_all(workspace.ledger, project.key):
        if routine.enabled and is_for_this_machine(routine, workspace.config):
            spec = StoredRoutine(routine.spec)
            yield _Dependent(
                routine.address, project, spec.commands, "PATH" in spec.env, linter.missing_requirements(spec)
            )


def _server_dependents(workspace: Workspace, project: Project) -> Iterator[_Dependent]:
    for name, source in servers.server_definitions(workspace, project, ()).items():
        server = source.server
        if not isinstance(server, Server) or not server.enabled:
            continue
        missing = []
        try:
            servers.resolve_launch(source, Interpolator(workspace.secrets, project.folder))
        except ApxError as error:
            missing.append(str(error))
        label = f"the server `{name}` of {project.name}"
        yield _Dependent(label, project, server.commands, "PATH" in server.env, missing)


def _command_problems(workspace: Workspace, dependents: list[_Dependent]) -> _NamesByProblem:
    cached_programs = cache(lambda command: list(programs_needed(command)))
    cached_file_problem = cache(executable_problem)
    problems: _NamesByProblem = defaultdict(list)
    needed_on_path: dict[str, list[str]] = defaultdict(list)
    for dependent in dependents:
        programs = [program for command in dependent.commands for program in cached_programs(command)]
        for program in dict.fromkeys(programs):
            if "/" in program:
                problem = cached_file_problem(dependent.project.folder, program)
                if problem:
                    problems[problem].append(dependent.name)
            elif not dependent.has_own_path:
                needed_on_path[program].append(dependent.name)
    for program, problem in _path_problems(workspace, list(needed_on_path)):
        problems[problem] = needed_on_path[program]
    return problems


def _path_problems(workspace: Workspace, names: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each program that is not on PATH, with its problem. If there is a service, its PATH is the one used."""
    missing_in_shell = missing_from_path(os.environ.get("PATH", os.defpath), names)
    try:
        service = install.installed_definition(workspace.home)
    except ApxError:
        service = None  # The check of the service reports it.
    missing = missing_in_shell
    if service:
        missing = missing_from_path(service.env.get("PATH", os.defpath), names)
    for name in sorted(missing):
        if name in missing_in_shell:
            yield name, f"`{name}` is not on PATH. Install it, or give its full path."
        else:
            yield name, f"`{name}` is on this shell's PATH, but not the service's. Run `apx service install` again."


def missing_from_path(path: str, names: Iterable[str]) -> set[str]:
    """Return the names that are neither shell builtins nor programs on this PATH."""
    name_lines = "".join(f"{name}\n" for name in names)
    result = subprocess.run(
        [find_bash(), "-c", _PRINT_MISSING_SCRIPT], input=name_lines, env={"PATH": path}, capture_output=True, text=True
    )
    return set(result.stdout.splitlines())


def executable_problem(folder: Path, program: str) -> str | None:
    file = folder / os.path.expanduser(program)
    if not os.path.isfile(file):
        return f"There is no file {file}. Put it there, or correct the command."
    if not os.access(file, os.X_OK):
        return f"{file} is not executable. Run: chmod +x {shlex.quote(str(file))}"
    return None
