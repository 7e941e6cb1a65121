"""Finding what would stop the servers that a routine names from starting."""

import contextlib
from collections.abc import Sequence

from apx.agents.mcp import servers
from apx.agents.mcp.servers import ServerDefinition
from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.spec.interpolation import Interpolator
from apx.spec.limits import MAX_FILE_SIZE
from apx.spec.servers import FILE, load_servers
from apx.system.files import read_at_most
from apx.workspace import Workspace


def server_problems(workspace: Workspace, project: Project, grants: Sequence[str]) -> list[str]:
    """Return the problems of the granted servers.

    A server that works as the file defines it is no problem, since the plan may be about to apply that definition.
    """
    if not grants:
        return []
    planned = applied = servers.list_servers(workspace, project)
    with contextlib.suppress(ApxError, OSError):
        in_file = load_servers(read_at_most(project.folder / FILE, MAX_FILE_SIZE), FILE)
        planned = applied | {name: ServerDefinition(name, server) for name, server in in_file.items()}
    interpolate = Interpolator(workspace.secrets, project.folder)
    problems = []
    for grant in grants:
        if not _server_problem(applied, grant, interpolate):
            continue
        problem = _server_problem(planned, grant, interpolate)
        if problem and problem not in problems:
            problems.append(problem)
    return problems


def _server_problem(definitions: dict[str, ServerDefinition], grant: str, interpolate: Interpolator) -> str | None:
    try:
        for selected in servers.resolve_grants(definitions, [grant]):
            servers.resolve_launch(ServerDefinition(selected.definition.name, selected.definition.server), interpolate)
    except ApxError as error:
        return str(error)
    return None
