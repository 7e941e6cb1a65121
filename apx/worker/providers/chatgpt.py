"""A ChatGPT plan, through Sign in with ChatGPT."""

import asyncio
import uuid
from dataclasses import asdict, dataclass

import httpx2
from pydantic_ai.exceptions import UserError
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai_chatgpt import (
    CredentialsRefreshError,
    OpenAIChatGPTCredentials,
    OpenAIChatGPTOAuthFlow,
    OpenAIChatGPTProvider,
)

from apx.agents.worker.protocol import (
    SIGN_IN_FIX,
    BeginSignIn,
    Endpoint,
    FinishSignIn,
    PendingSignIn,
    TransientError,
)
from apx.errors import ApxError
from apx.system.secrets import Redactor
from apx.system.sign_ins import SignIn
from apx.worker import http

_RENEW_TIMEOUT = 30
_flows: dict[str, tuple[OpenAIChatGPTOAuthFlow, str]] = {}


@dataclass(frozen=True)
class _CredentialSource:
    sign_in: SignIn

    async def load(self) -> OpenAIChatGPTCredentials:
        stored = self.sign_in.load()
        if not stored:
            raise ApxError(f"Nobody is signed in to ChatGPT. {SIGN_IN_FIX}")
        return OpenAIChatGPTCredentials(**stored["credentials"])

    async def save(self, credentials: OpenAIChatGPTCredentials) -> None:
        """Do nothing: a renewal has saved them already, under the lock."""


class _Provider(OpenAIChatGPTProvider):
    """Renews under a lock. A refresh token works once, and the library does not keep two processes from spending it."""

    def __init__(self, sign_in: SignIn) -> None:
        self._source = _CredentialSource(sign_in)
        super().__init__(credential_source=self._source, http_client=http.model_client())

    async def _refresh_grant(
        self, credentials: OpenAIChatGPTCredentials, http_client: httpx2.AsyncClient
    ) -> OpenAIChatGPTCredentials:
        # A run that is cancelled meanwhile must not lose the only token that works.
        return await asyncio.shield(self._renew(credentials, http_client))

    async def _renew(self, spent: OpenAIChatGPTCredentials, client: httpx2.AsyncClient) -> OpenAIChatGPTCredentials:
        sign_in = self._source.sign_in
        async with sign_in.lock():
            stored = await self._source.load()
            if stored != spent:
                return stored
            try:
                renewed = await asyncio.wait_for(super()._refresh_grant(spent, client), _RENEW_TIMEOUT)
            except TimeoutError:
                raise TransientError("The sign-in to ChatGPT could not be renewed in time.") from None
            except CredentialsRefreshError as error:
                if "the grant was rejected" in error.message:
                    raise ApxError(f"The sign-in to ChatGPT has lapsed or was revoked. {SIGN_IN_FIX}") from None
                redactor = Redactor([spent.refresh_token])
                raise TransientError(
                    f"The sign-in to ChatGPT could not be renewed. {redactor(error.message)}"
                ) from None
            sign_in.save({**(sign_in.load() or {}), "credentials": asdict(renewed)})
            return renewed


def model_at(endpoint: Endpoint) -> OpenAIResponsesModel:
    assert endpoint.sign_in
    return OpenAIResponsesModel(endpoint.name, provider=_Provider(endpoint.sign_in))


def begin_sign_in(request: BeginSignIn) -> PendingSignIn:
    stored = request.sign_in.load() or {}
    host_id = stored.get("host_id") or uuid.uuid4().urn
    flow = OpenAIChatGPTOAuthFlow(
        app_name="apx",
        host_id=host_id,
        client_id=stored.get("credentials", {}).get("client_id"),
        redirect_uri=f"http://127.0.0.1:{request.port}/auth/callback",
    )
    _flows[flow.state] = flow, host_id
    # Without the prompt, an owner who once declined to share the plan is not asked again.
    return PendingSignIn(flow.authorization_url(extra_params={"prompt": "consent"}), flow.state)


async def finish_sign_in(request: FinishSignIn) -> None:
    flow, host_id = _flows.pop(request.query["state"])
    try:
        credentials = await flow.exchange_code(request.query["code"], client_id=request.query.get("client_id"))
    except (CredentialsRefreshError, UserError, httpx2.HTTPError) as error:
        raise ApxError(f"The sign-in to ChatGPT failed: {error}") from None
    if not credentials.plan_usage_granted:
        raise ApxError("You signed in, but did not let apx use your ChatGPT plan. Sign in again, and allow that.")
    async with request.sign_in.lock():
        request.sign_in.save({"host_id": host_id, "credentials": asdict(credentials)})
