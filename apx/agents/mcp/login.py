"""Signing in to a hosted server with OAuth."""

from collections.abc import Callable

from apx.agents.mcp import servers
from apx.agents.mcp.sign_ins import with_sign_in
from apx.agents.worker.client import open_worker
from apx.agents.worker.protocol import BeginServerSignIn, FinishServerSignIn
from apx.errors import ApxError
from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from apx.ledger.projects import Project
from apx.spec.interpolation import Interpolator
from apx.spec.launch import RemoteLaunch
from apx.system.redirects import describe_sign_in, listen_for_redirect
from apx.workspace import Workspace


async def sign_in(workspace: Workspace, project: Project, name: str, tell: Callable[[str], None]) -> None:
    """Tell the owner where to sign in to an applied server, wait until they have, and store its tokens."""
    server = servers.find(workspace, project, name)
    name = server.name
    launch = servers.resolve_launch(server, Interpolator(workspace.secrets, project.folder))
    launch = with_sign_in(launch, workspace.secrets, project, name)
    if not isinstance(launch, RemoteLaunch):
        raise ApxError(f"`{name}` is a local server. Only one with a `url` has a sign-in.")
    if not launch.sign_in:
        raise ApxError(f"`{name}` has an `Authorization` header. To sign in instead, take that out, and apply.")
    async with open_worker(workspace) as connection:
        async with listen_for_redirect() as listener:
            pending = await connection.request(BeginServerSignIn(launch, listener.port))
            tell(describe_sign_in(pending.url))
            address = await listener.wait_for_address(pending.state, tell)
        await connection.request(FinishServerSignIn(launch, address))
    conditions.clear(workspace.ledger, ConditionKind.SERVER, project.key, name)
