"""Finding what would stop a model run, before a token is spent."""

from typing import TYPE_CHECKING

from apx.agents import profiles
from apx.agents.llm import endpoints
from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.spec.interpolation import Interpolator
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.spec.routine import Routine
    from apx.spec.stored_routine import StoredRoutine


def has_model(workspace: Workspace, spec: "Routine | StoredRoutine") -> bool:
    """Return whether a model is configured or asked for. One that is asked for but absent fails later."""
    return bool(spec.model or workspace.config_summary.models)


def require_model(workspace: Workspace, project: Project, spec: "Routine | StoredRoutine") -> None:
    """Raise an error if the routine's agent, its model or the model's key is missing."""
    problems = _model_problems(workspace, project, spec)
    if problems:
        raise ApxError("\n".join(problems))


def missing_requirements(workspace: Workspace, project: Project, spec: "Routine | StoredRoutine") -> list[str]:
    """Return a sentence for each missing thing: the agent, the model, its key, or a named server or extension."""
    problems = _model_problems(workspace, project, spec)
    if spec.tools.extensions:
        from apx.extensions import dependents

        problems += dependents.describe_missing(workspace, project, spec.tools.extensions)
    if not spec.tools.ask and not spec.tools.servers:
        return problems
    # Servers are read with pydantic, which is slow to load.
    from apx.agents.mcp.preflight import server_problems
    from apx.agents.proposals import server_entries

    for problem in server_problems(workspace, project, server_entries(spec.tools)):
        problems.append(f"An entry of `tools.ask` is not in `tools.commands`, and no server can serve it. {problem}")
    return problems + server_problems(workspace, project, spec.tools.servers or ())


def _model_problems(workspace: Workspace, project: Project, spec: "Routine | StoredRoutine") -> list[str]:
    problems = []
    label = spec.model
    try:
        agent = profiles.find(workspace.home, project.folder, spec.agent)
        label = label or agent.model
    except ApxError as error:
        problems.append(str(error))
    config = workspace.config_summary
    try:
        label = endpoints.resolve_model_name(config, label)
        model = config.models[label] or workspace.config.models[label]
        endpoints.resolve_access(label, model, Interpolator(workspace.secrets, project.folder))
    except ApxError as error:
        problems.append(str(error))
    return problems
