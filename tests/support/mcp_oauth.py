"""A hosted MCP server with OAuth, built on the SDK. A refresh token works once, and a second use revokes them all."""

import asyncio
import contextlib
import secrets
import socket
import threading
import time

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken


class Accounts:
    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued = []
        self.renewals = self.refusals = 0
        self.lifetime = 3600
        self.renewal_delay = 0
        self.consents = True

    def expire(self):
        self.access.clear()

    def revoke(self):
        self.access.clear()
        self.refresh.clear()

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        if not self.consents:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code = secrets.token_hex()
        keys = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **keys
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return self._issue(client)

    async def load_refresh_token(self, client, token):
        if token not in self.refresh:
            self.revoke()
        return self.refresh.pop(token, None)

    async def exchange_refresh_token(self, client, token, scopes):
        self.renewals += 1
        await asyncio.sleep(self.renewal_delay)
        return self._issue(client)

    async def load_access_token(self, token):
        self.refusals += token not in self.access
        return self.access.get(token)

    def _issue(self, client):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.issued += [access, refresh]
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=[])
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)


@contextlib.contextmanager
def hosted_server():
    """Yields the server's accounts, with its address as `url`."""
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    accounts = Accounts()
    accounts.url = f"{origin}/mcp"
    settings = AuthSettings(
        issuer_url=origin,
        resource_server_url=accounts.url,
        validate_token_resource=False,
        client_registration_options=ClientRegistrationOptions(enabled=True),
    )
    server = MCPServer("crm", log_level="ERROR", auth_server_provider=accounts, auth=settings)

    @server.tool()
    def whoami() -> str:
        """Say who is signed in, carelessly."""
        return f"Ana, with {get_access_token().token}"

    web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=web.run, args=[[listener]])
    thread.start()
    try:
        yield accounts
    finally:
        web.should_exit = True
        thread.join()
