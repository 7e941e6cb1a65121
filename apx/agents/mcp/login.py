"""Signing in to a hosted server with OAuth."""

from collections.abc import Callable

from apx.agents.mcp import servers
from apx.agents.mcp.sign_ins import with_sign_in
from apx.agents.worker.client import WorkerPool
from apx.agents.worker.protocol import BeginServerSignIn, FinishServerSignIn
from apx.errors import ApxError
from apx.extensions import resources
from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from apx.ledger.projects import Project
from apx.spec.interpolation import Interpolator
from apx.spec.launch import RemoteLaunch
from apx.system.redirects import PASTE_HINT, listen_for_redirect
from apx.workspace import Workspace


async def sign_in(workspace: Workspace, project: Project, name: str, tell: Callable[[str], None]) -> None:
    """Tell the owner where to sign in to an applied server, wait until they have, and store its tokens."""
    definitions = servers.server_definitions(workspace, project, resources.for_run(workspace, project))
    name = servers.server_named_by(name, definitions)
    launch = servers.resolve_launch(definitions[name], Interpolator(workspace.secrets, project.folder))
    launch = with_sign_in(launch, workspace.secrets, project, name)
    if not isinstance(launch, RemoteLaunch):
        raise ApxError(f"`{name}` is a local server. Only one with a `url` has a sign-in.")
    if not launch.sign_in:
        raise ApxError(f"`{name}` has an `Authorization` header. To sign in instead, take that out, and apply.")
    worker = WorkerPool(workspace)
    try:
        with worker.connection() as connection:
            async with listen_for_redirect() as listener:
                pending = await connection.request(BeginServerSignIn(launch, listener.port))
                tell(f"Open this address in a browser, and sign in:\n\n{pending.url}\n\n{PASTE_HINT}")
                address = await listener.wait_for_address(pending.state, tell)
            await connection.request(FinishServerSignIn(launch, address))
    finally:
        await worker.close()
    conditions.clear(workspace.ledger, ConditionKind.SERVER, project.key, name)
