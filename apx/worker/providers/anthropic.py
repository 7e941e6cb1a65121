"""Anthropic's messages protocol."""

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.providers.anthropic import AnthropicProvider

from apx.agents.worker.protocol import Endpoint
from apx.spec.providers import PROVIDERS
from apx.worker import http
from apx.worker.providers import NO_KEY


def model_at(endpoint: Endpoint) -> AnthropicModel:
    client = AsyncAnthropic(
        # The client adds `/v1` itself, while OpenAI's expects it, and people write both addresses alike.
        base_url=endpoint.base_url.removesuffix("/v1"),
        api_key=endpoint.key or NO_KEY,
        timeout=http.TIMEOUT,
        http_client=http.model_client(),
    )
    settings = AnthropicModelSettings(cache=True)
    if not PROVIDERS["anthropic"].owns(endpoint.base_url):
        # Gateways refuse a `cache_control` on the whole request, and take one on a message.
        settings = AnthropicModelSettings(anthropic_cache_messages=True)
    return AnthropicModel(endpoint.name, provider=AnthropicProvider(anthropic_client=client), settings=settings)
