"""Anthropic's messages protocol."""

from functools import lru_cache

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from apx.agents.worker.protocol import Endpoint
from apx.worker import http
from apx.worker.providers import NO_KEY


@lru_cache(maxsize=32)
def model_at(endpoint: Endpoint) -> AnthropicModel:
    client = AsyncAnthropic(
        base_url=endpoint.base_url,
        api_key=endpoint.key or NO_KEY,
        max_retries=0,
        timeout=http.TIMEOUT,
        http_client=http.model_client(),
    )
    return AnthropicModel(endpoint.name, provider=AnthropicProvider(anthropic_client=client))
