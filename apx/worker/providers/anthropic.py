"""Anthropic's messages protocol."""

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from apx.agents.worker.protocol import Endpoint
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
    return AnthropicModel(endpoint.name, provider=AnthropicProvider(anthropic_client=client), settings={"cache": True})
