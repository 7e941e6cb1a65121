"""Starting a server as a run would, to see that it works and what it offers."""

from apx.agents import servers
from apx.agents.client import Worker
from apx.agents.protocol import Offer
from apx.agents.servers import Choice
from apx.agents.visit import visiting
from apx.errors import ApxError
from apx.extensions import supply
from apx.ledger.projects import Project
from apx.spec.variables import Filler
from apx.workspace import Workspace


async def tools_of(workspace: Workspace, project: Project, name: str) -> list[Offer]:
    """Start a server from its applied definition, even a disabled one, and return its tools."""
    definitions = servers.sources_of(workspace, project, supply.for_run(workspace, project))
    source = definitions[servers.server_in(name, definitions)]
    interpolate = Filler(workspace.secrets, project.folder)
    launch = servers.launch_of(source, interpolate)
    mask = workspace.mask().plus(interpolate.private)
    worker = Worker(workspace)
    try:
        with worker.line() as connection:
            async with visiting(connection, "trial") as session:
                tools = await session.connect(Choice(source), launch, mask)
    except ApxError as error:
        raise ApxError(mask(f"The server `{source.name}` did not start. {error}")) from None
    finally:
        await worker.close()
    prefix = f"{source.name}__"
    return [Offer(tool.offer.name.removeprefix(prefix), mask(tool.offer.description), {}) for tool in tools]
