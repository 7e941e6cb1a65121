"""Finding what would stop a model run, before a token is spent."""

import contextlib
from collections.abc import Sequence

from apx.agents import profiles
from apx.agents.llm import endpoints
from apx.agents.mcp import servers
from apx.agents.mcp.servers import ServerDefinition
from apx.agents.proposals import server_entries
from apx.errors import ApxError
from apx.extensions import dependents
from apx.ledger.projects import Project
from apx.spec.interpolation import Interpolator
from apx.spec.limits import MAX_FILE_SIZE
from apx.spec.routine import Routine
from apx.spec.servers import FILE, load_servers
from apx.system.files import read_at_most
from apx.workspace import Workspace


def has_model(workspace: Workspace, spec: Routine) -> bool:
    """Return whether a model is configured or asked for. One that is asked for but absent fails later."""
    return bool(spec.model or workspace.config.models)


def require_model(workspace: Workspace, project: Project, spec: Routine) -> None:
    """Raise an error if the routine's agent, its model or the model's key is missing."""
    problems = _model_problems(workspace, project, spec)
    if problems:
        raise ApxError("\n".join(problems))


def missing_requirements(workspace: Workspace, project: Project, spec: Routine) -> list[str]:
    """Return a sentence for each missing thing: the agent, the model, its key, or a named server or extension."""
    problems = _model_problems(workspace, project, spec)
    problems += dependents.describe_missing(workspace, project, spec.tools.extensions or ())
    for problem in _server_problems(workspace, project, server_entries(spec.tools)):
        problems.append(f"An entry of `tools.ask` is not in `tools.commands`, and no server can serve it. {problem}")
    return problems + _server_problems(workspace, project, spec.tools.servers or ())


def _model_problems(workspace: Workspace, project: Project, spec: Routine) -> list[str]:
    problems = []
    label = spec.model
    try:
        agent = profiles.find(workspace.home, project.folder, spec.agent)
        label = label or agent.model
    except ApxError as error:
        problems.append(str(error))
    try:
        label = endpoints.resolve_model_name(workspace.config, label)
        endpoints.resolve_endpoint(workspace.config, label, Interpolator(workspace.secrets, project.folder))
    except ApxError as error:
        problems.append(str(error))
    return problems


def _server_problems(workspace: Workspace, project: Project, grants: Sequence[str]) -> list[str]:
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
