"""Starting a server as a run would, to see that it works and what it offers."""

from apx.agents.mcp import servers
from apx.agents.mcp.sandboxes import RunSandboxes
from apx.agents.mcp.servers import ServerGrant
from apx.agents.mcp.session import open_session
from apx.agents.mcp.sign_ins import with_sign_in
from apx.agents.worker.client import WorkerPool
from apx.agents.worker.protocol import ToolDefinition
from apx.errors import ApxError
from apx.extensions import resources
from apx.ledger.projects import Project
from apx.spec.interpolation import Interpolator
from apx.trust.checkout import require_trusted
from apx.workspace import Workspace


async def list_tools(workspace: Workspace, project: Project, name: str) -> list[ToolDefinition]:
    """Start a server from its applied definition, even a disabled one, and return its tools."""
    require_trusted(workspace, project)
    definitions = servers.server_definitions(workspace, project, resources.for_run(workspace, project))
    source = definitions[servers.server_named_by(name, definitions)]
    interpolate = Interpolator(workspace.secrets, project.folder)
    launch = with_sign_in(servers.resolve_launch(source, interpolate), workspace.secrets, project, source.name)
    redact = workspace.redactor().with_values(interpolate.values_to_redact)
    worker = WorkerPool(workspace)
    try:
        with worker.connection() as connection:
            async with open_session(connection, "trial", RunSandboxes(workspace, project)) as session:
                tools = await session.connect(ServerGrant(source), launch, redact)
    except ApxError as error:
        raise ApxError(redact(f"The server `{source.name}` did not start. {error}")) from None
    finally:
        await worker.close()
    prefix = f"{source.name}__"
    return [
        ToolDefinition(tool.definition.name.removeprefix(prefix), redact(tool.definition.description), {})
        for tool in tools
    ]
