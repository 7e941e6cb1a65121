"""Finding what would stop a model run, before a token is spent."""

import contextlib
from collections.abc import Sequence

from apx.agents import endpoints, profiles, servers
from apx.agents.servers import Source
from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.spec.limits import LARGEST_FILE
from apx.spec.routine import Routine
from apx.spec.servers import FILE, load_servers
from apx.spec.variables import Filler
from apx.system.files import read_at_most
from apx.workspace import Workspace


def has_model(workspace: Workspace, spec: Routine) -> bool:
    """Return whether a model is configured or asked for. One that is asked for but absent fails later."""
    return bool(spec.model or workspace.config.models)


def missing(workspace: Workspace, project: Project, spec: Routine) -> list[str]:
    """Return a sentence for each missing thing: the agent, the model, its key, or a server that the routine names."""
    problems = []
    label = spec.model
    try:
        agent = profiles.find(workspace.home, project.folder, spec.agent)
        label = label or agent.model
    except ApxError as error:
        problems.append(str(error))
    try:
        label = endpoints.chosen(workspace.config, label)
        endpoints.endpoint(workspace.config, label, Filler(workspace.secrets, project.folder))
    except ApxError as error:
        problems.append(str(error))
    return problems + _server_problems(workspace, project, spec.tools.servers or ())


def _server_problems(workspace: Workspace, project: Project, grants: Sequence[str]) -> list[str]:
    """Return the problems of the granted servers.

    A server that works as the file defines it is no problem, since the plan may be about to apply that definition.
    """
    if not grants:
        return []
    planned = applied = servers.sources_at_rest(workspace, project)
    with contextlib.suppress(ApxError, OSError):
        in_file = load_servers(read_at_most(project.folder / FILE, LARGEST_FILE), FILE)
        planned = applied | {name: Source(name, server) for name, server in in_file.items()}
    interpolate = Filler(workspace.secrets, project.folder)
    problems = []
    for grant in grants:
        if not _server_problem(applied, grant, interpolate):
            continue
        problem = _server_problem(planned, grant, interpolate)
        if problem and problem not in problems:
            problems.append(problem)
    return problems


def _server_problem(definitions: dict[str, Source], grant: str, interpolate: Filler) -> str | None:
    try:
        for selected in servers.choose(definitions, [grant]):
            servers.launch_of(Source(selected.source.name, selected.source.server), interpolate)
    except ApxError as error:
        return str(error)
    return None
