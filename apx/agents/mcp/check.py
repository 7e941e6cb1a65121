"""Starting a server as a run would, to see that it works and what it offers."""

from apx.agents.mcp import servers
from apx.agents.mcp.sandboxes import RunSandboxes
from apx.agents.mcp.servers import ServerGrant
from apx.agents.mcp.session import open_session
from apx.agents.mcp.sign_ins import with_sign_in
from apx.agents.worker.client import open_worker
from apx.agents.worker.protocol import ToolDefinition
from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.spec.interpolation import Interpolator
from apx.trust.checkout import require_trusted
from apx.workspace import Workspace


async def list_tools(workspace: Workspace, project: Project, name: str) -> list[ToolDefinition]:
    """Start a server from its applied definition, even a disabled one, and return its tools."""
    require_trusted(workspace, project)
    server = servers.find(workspace, project, name)
    interpolate = Interpolator(workspace.secrets, project.folder)
    launch = with_sign_in(servers.resolve_launch(server, interpolate), workspace.secrets, project, server.name)
    redact = workspace.redactor().with_values(interpolate.values_to_redact)
    sandboxes = RunSandboxes(workspace, project)
    try:
        async with open_worker(workspace) as connection, open_session(connection, "trial", sandboxes) as session:
            tools = await session.connect(ServerGrant(server), launch, redact)
    except ApxError as error:
        raise ApxError(redact(f"The server `{server.name}` did not start. {error}")) from None
    prefix = servers.tool_prefix(server.name)
    return [
        ToolDefinition(tool.definition.name.removeprefix(prefix), redact(tool.definition.description), {})
        for tool in tools
    ]
