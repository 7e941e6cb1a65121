"""What would stop a model run, found before a token is spent."""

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
    """False when none is configured or asked for. One that is asked for and is not there is an error to report."""
    return bool(spec.model or workspace.config.models)


def missing(workspace: Workspace, project: Project, spec: Routine) -> list[str]:
    """A sentence for each thing: the agent, the model, its key, and the servers that the routine names."""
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
    """A server that will do as the file has it is no problem: the plan may be about to apply that."""
    if not grants:
        return []
    planned = applied = servers.sources_at_rest(workspace, project)
    with contextlib.suppress(ApxError, OSError):
        in_file = load_servers(read_at_most(project.folder / FILE, LARGEST_FILE), FILE)
        planned = applied | {name: Source(name, server) for name, server in in_file.items()}
    fill = Filler(workspace.secrets, project.folder)
    problems = (_server_problem(applied, grant, fill) and _server_problem(planned, grant, fill) for grant in grants)
    return list(dict.fromkeys(filter(None, problems)))


def _server_problem(sources: dict[str, Source], grant: str, fill: Filler) -> str | None:
    try:
        for choice in servers.choose(sources, [grant]):
            servers.launch_of(Source(choice.source.name, choice.source.server), fill)
    except ApxError as error:
        return str(error)
    return None
