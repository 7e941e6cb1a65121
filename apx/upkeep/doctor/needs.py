"""Checking that this machine has what the applied routines and servers need."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from apx.agents import servers
from apx.errors import ApxError
from apx.ledger import projects, routines
from apx.ledger.projects import Project
from apx.reconcile.notes import Notes
from apx.reconcile.timetable import is_for_this_machine
from apx.spec.routine import Routine
from apx.spec.servers import Server
from apx.spec.variables import Filler
from apx.upkeep.doctor.findings import Verdict, broken, ok, some_of
from apx.upkeep.doctor.programs import file_trouble, not_on, programs_needed
from apx.upkeep.service import lifecycle
from apx.workspace import Workspace

Troubles = dict[str, list[str]]
"""Each trouble, with the routines and servers that have it."""


class _User(NamedTuple):
    """A routine or a server."""

    name: str
    project: Project
    commands: list[str]
    has_own_path: bool
    lacks: list[str]


def needs(workspace: Workspace) -> Iterator[Verdict]:
    users = [
        user
        for project in projects.every(workspace.ledger)
        for user in (*_routines(workspace, project), *_servers(workspace, project))
    ]
    troubles = _command_troubles(workspace, users)
    for user in users:
        for lack in user.lacks:
            troubles[lack].append(user.name)
    yield from (broken(f"{some_of(names)}: {trouble}") for trouble, names in troubles.items())
    if not troubles:
        yield ok("Those that are on here lack no program, secret, agent, model, server or channel.")


def _routines(workspace: Workspace, project: Project) -> Iterator[_User]:
    notes = Notes(workspace, project, time.time())
    for routine in routines.every(workspace.ledger, project.key):
        if routine.enabled and is_for_this_machine(routine, workspace.config):
            spec = Routine.model_validate_json(routine.spec)
            yield _User(routine.address, project, spec.commands, "PATH" in spec.env, notes.missing(spec))


def _servers(workspace: Workspace, project: Project) -> Iterator[_User]:
    for name, source in servers.sources_of(workspace, project, ()).items():
        if isinstance(server := source.server, Server) and server.enabled:
            lacks = []
            try:
                servers.launch_of(source, Filler(workspace.secrets, project.folder))
            except ApxError as error:
                lacks.append(str(error))
            yield _User(f"the server `{name}` of {project.name}", project, server.commands, "PATH" in server.env, lacks)


def _command_troubles(workspace: Workspace, users: list[_User]) -> Troubles:
    programs_in, trouble_with = cache(lambda command: list(programs_needed(command))), cache(file_trouble)
    troubles: Troubles = defaultdict(list)
    by_name: dict[str, list[str]] = defaultdict(list)
    for user in users:
        for program in dict.fromkeys(program for command in user.commands for program in programs_in(command)):
            if "/" not in program and not user.has_own_path:
                by_name[program].append(user.name)
            elif "/" in program and (trouble := trouble_with(user.project.folder, program)):
                troubles[trouble].append(user.name)
    for program, trouble in _path_troubles(workspace, list(by_name)):
        troubles[trouble] = by_name[program]
    return troubles


def _path_troubles(workspace: Workspace, names: list[str]) -> Iterator[tuple[str, str]]:
    """The service's PATH is the one that counts, if there is a service."""
    here = not_on(os.environ.get("PATH", os.defpath), names)
    try:
        service = lifecycle.installed(workspace.home)
    except ApxError:
        service = None  # The check of the service reports it.
    for name in sorted(not_on(service.env.get("PATH", os.defpath), names) if service else here):
        if name in here:
            yield name, f"`{name}` is not on PATH. Install it, or give its full path."
        else:
            yield name, f"`{name}` is on this shell's PATH, but not the service's. Run `apx service install` again."
