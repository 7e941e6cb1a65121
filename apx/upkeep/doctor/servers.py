"""Checking that the MCP servers start."""

import asyncio
from collections.abc import Iterator

from apx.agents.servers import sources_at_rest
from apx.agents.trial import tools_of
from apx.errors import ApxError
from apx.ledger import conditions, projects
from apx.ledger.projects import Project
from apx.system.text import counted
from apx.upkeep.doctor.findings import Verdict, broken, ok, warning
from apx.workspace import Workspace


def servers(workspace: Workspace, *, offline: bool) -> Iterator[Verdict]:
    for project in projects.every(workspace.ledger):
        for name, source in sources_at_rest(workspace, project).items():
            if not source.enabled:
                continue
            if offline:
                yield _check_server_offline(workspace, project, name)
            else:
                yield _check_server_starts(workspace, project, name)


def _check_server_starts(workspace: Workspace, project: Project, name: str) -> Verdict:
    try:
        tools = asyncio.run(tools_of(workspace, project, name))
    except ApxError as error:
        return broken(f"{project.name}: {error}\n{_server_fix(project, name)}")
    return ok(f"`{name}` of {project.name} starts, and has {counted(len(tools), 'tool')}.")


def _check_server_offline(workspace: Workspace, project: Project, name: str) -> Verdict:
    problem = conditions.text_of(workspace.ledger, f"server:{project.key}:{name}")
    if problem:
        return warning(f"{problem}\n{_server_fix(project, name)}")
    return ok(f"`{name}` of {project.name} is on, and was not started.")


def _server_fix(project: Project, name: str) -> str:
    return f"Mend it, then run `apx mcps test {name} --project {project.name}`."
