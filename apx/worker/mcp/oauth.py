"""OAuth for hosted MCP servers. The SDK does the protocol, and lets one process at a time renew a token."""

import json
from typing import Any

from mcp.client.oauth import (
    AuthorizationRequiredError,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    StoreKey,
    UserAuth,
)

from apx.agents.worker.protocol import BeginServerSignIn, FinishServerSignIn, PendingSignIn
from apx.errors import ApxError
from apx.spec.launch import RemoteLaunch
from apx.system.secrets import Redactor, tokens_in
from apx.worker import http

# The SDK serves many users, each in several browser sessions. apx has one of each.
_OWNER = "owner"
# A sign-in begins and finishes in one worker, so only its tokens need to last.
_pending = InMemoryOAuthStore()


class TokenStore:
    """The SDK's store for one server, which keeps its tokens among apx's secrets."""

    def __init__(self, launch: RemoteLaunch) -> None:
        assert launch.sign_in
        self._sign_in = launch.sign_in
        self._url = launch.url
        self.redact = Redactor([])
        """Masks every token that was read, since a run cannot know one that was renewed after it began."""

    def load(self) -> str | None:
        """Return the stored tokens, unless they are for an address that the server no longer has."""
        stored: dict[str, Any] | None = self._sign_in.load()
        if not stored or stored["context"]["server_url"] != self._url:
            return None
        text = json.dumps(stored)
        self.redact.learn(tokens_in(text))
        return text

    async def get(self, key: StoreKey, /) -> str | None:
        if key.kind != "tokens":
            return await _pending.get(key)
        return self.load()

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        if key.kind != "tokens":
            return await _pending.compare_and_set(key, expected, value, ttl)
        async with self._sign_in.lock():
            if self.load() != expected:
                return False
            self._sign_in.save(json.loads(value or "{}"))
            self.load()
        return True

    def auth(self) -> UserAuth:
        return OAuthApp("apx", store=self, http_client_factory=http.client).auth(self._url, user_id=_OWNER)


async def begin_sign_in(request: BeginServerSignIn) -> PendingSignIn:
    auth = TokenStore(request.launch).auth()
    redirect_uri = f"http://127.0.0.1:{request.port}/{{issuer_hash}}/callback"
    try:
        started = await auth.start_authorization(session_id=_OWNER, redirect_uri=redirect_uri)
    except PreRegistrationRequiredError:
        raise ApxError("It lets only registered apps sign in. Make a token there, and give it in `headers`.") from None
    except OAuthError as error:
        raise ApxError(f"The sign-in could not begin: {_reason(error)}") from None
    return PendingSignIn(started.url, started.state)


async def finish_sign_in(request: FinishServerSignIn) -> None:
    try:
        await TokenStore(request.launch).auth().finish_authorization(request.address, session_id=_OWNER)
    except OAuthError as error:
        raise ApxError(f"The sign-in failed: {_reason(error)}") from None


def describe_error(error: BaseException, launch: RemoteLaunch) -> str | None:
    """Describe an error of a signed-in connection, or return None if OAuth is not its cause."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, AuthorizationRequiredError):
        return f"Its sign-in has ended: {_reason(error)} Sign in again with: {launch.login_command}"
    if isinstance(error, OAuthError):
        return f"Its sign-in could not be renewed: {_reason(error)}"
    return None


def _reason(error: OAuthError) -> str:
    return f"{str(error).rstrip('.')}."
