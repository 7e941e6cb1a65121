"""OpenAI, and the many providers and servers that speak its protocols."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

from openai import AsyncOpenAI
from openai.types.chat import ChatCompletion
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.profiles.cohere import cohere_model_profile
from pydantic_ai.profiles.grok import grok_model_profile
from pydantic_ai.profiles.mistral import mistral_model_profile
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider

from apx.agents.worker.protocol import Endpoint
from apx.spec.providers import PROVIDERS
from apx.worker import http
from apx.worker.providers import NO_KEY

# pydantic-ai's classes for these need a library each. Their servers speak OpenAI's protocol too, so a profile will do.
_PROFILES = {
    "cohere": cohere_model_profile,
    "huggingface": OpenAICompatibleProvider.model_profile,
    "mistral": mistral_model_profile,
    "xai": grok_model_profile,
}
# On a server of one's own, a model's name does not tell if it reasons. An owner who sets `effort` says that it does.
_SELF_HOSTED = ("openai", "ollama", "vllm", "litellm")


class _CompatibleModel(OpenAIChatModel):
    """A model on a server that apx does not know by its address. Its fingerprint tells if that is Ollama."""

    def _process_provider_details(self, response: ChatCompletion) -> dict[str, Any]:
        details = super()._process_provider_details(response) or {}
        return {**details, "system_fingerprint": response.system_fingerprint}


class _OpenRouterProvider(OpenRouterProvider):
    """Leaves it to OpenRouter to take or refuse a name with no vendor, such as `gpt-4o`."""

    @staticmethod
    def model_profile(model_name: str) -> ModelProfile | None:
        if "/" not in model_name:
            model_name = f"unknown/{model_name}"
        return OpenRouterProvider.model_profile(model_name)


class _OpenRouterModel(OpenRouterModel):
    """Keeps the whole of an error that came inside a 200. Its metadata has the reason, and the library drops that."""

    def validate_completion(self, response: ChatCompletion) -> Any:
        try:
            return super().validate_completion(response)
        except ModelHTTPError as error:
            error.body = getattr(response, "error", error.body)
            raise


def model_at(endpoint: Endpoint) -> Model:
    name = endpoint.name
    if _uses_responses_api(endpoint):
        return _responses_model(endpoint)
    client = _client(endpoint, responses=False)
    if endpoint.provider == "openai" or endpoint.provider in _PROFILES:
        return _compatible_model(endpoint, client)
    if endpoint.provider == "openrouter":
        return _OpenRouterModel(name, provider=_OpenRouterProvider(openai_client=client), settings={"cache": True})
    provider = _provider(endpoint, client)
    model_class: Any = type(infer_model(f"{endpoint.provider}:{name}", lambda _: provider))
    model: Model = model_class(name, provider=provider, profile=_profile_changes(endpoint))
    return model


def _profile_changes(endpoint: Endpoint) -> OpenAIModelProfile:
    profile = OpenAIModelProfile()
    if endpoint.provider != "azure":
        # Many servers know only `max_tokens`, and would answer with no limit.
        profile["openai_chat_supports_max_completion_tokens"] = False
    if endpoint.effort and endpoint.provider in _SELF_HOSTED:
        profile["supports_thinking"] = True
    return profile


def _uses_responses_api(endpoint: Endpoint) -> bool:
    if endpoint.provider not in ("openai", "azure", "meta"):
        return False
    if endpoint.provider == "meta" or PROVIDERS["openai"].owns(endpoint.base_url):
        return True
    # OpenAI's newer models take tools only there, wherever they are served.
    profile = OpenAIProvider.model_profile(endpoint.name) or {}
    needs_it = bool(profile.get("openai_chat_function_tools_require_reasoning_off"))
    return needs_it or urlsplit(endpoint.base_url).path.endswith("/responses")


def _client(endpoint: Endpoint, *, responses: bool) -> AsyncOpenAI:
    address = urlsplit(endpoint.base_url)
    path = address.path.removesuffix("/responses")
    query = dict(parse_qsl(address.query))
    headers = {}
    if endpoint.provider == "azure":
        headers["api-key"] = endpoint.key
        # Azure's v1 API serves every deployment by name, has the Responses API, and takes no version.
        root, _, rest = path.partition("/openai")
        if not path or path.endswith("/openai") or (responses and rest):
            path = f"{root}/openai/v1"
            query.pop("api-version", None)
    if endpoint.provider == "ollama" and not path:
        path = "/v1"
    return AsyncOpenAI(
        base_url=address._replace(path=path, query="").geturl(),
        api_key=endpoint.key or NO_KEY,
        default_query=query,
        default_headers=headers,
        timeout=http.TIMEOUT,
        http_client=http.model_client(),
    )


def _provider(endpoint: Endpoint, client: AsyncOpenAI) -> Provider[AsyncOpenAI]:
    provider_class: Any = infer_provider_class(endpoint.provider)
    provider: Provider[AsyncOpenAI] = provider_class(openai_client=client)
    return provider


def _responses_model(endpoint: Endpoint) -> Model:
    provider = _provider(endpoint, _client(endpoint, responses=True))
    # Azure wants the name of the deployment, which this API does not take in the address.
    deployment = urlsplit(endpoint.base_url).path.partition("/openai/deployments/")[2].partition("/")[0]
    return OpenAIResponsesModel(
        deployment or endpoint.name,
        provider=provider,
        profile=provider.model_profile(endpoint.name),
        # Unless told not to, OpenAI keeps every prompt and answer.
        settings=OpenAIResponsesModelSettings(openai_store=False),
    )


def _compatible_model(endpoint: Endpoint, client: AsyncOpenAI) -> Model:
    name = endpoint.provider if endpoint.provider in _PROFILES else "openai-compatible"
    provider = OpenAICompatibleProvider(name, openai_client=client, profile=_PROFILES.get(name))
    return _CompatibleModel(endpoint.name, provider=provider, profile=_profile_changes(endpoint))
