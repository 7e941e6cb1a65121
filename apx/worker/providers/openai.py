"""OpenAI's chat protocol, which most other servers speak too."""

from functools import lru_cache

from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from apx.agents.protocol import Endpoint
from apx.worker import web
from apx.worker.providers import NO_KEY


@lru_cache(maxsize=32)
def model_at(endpoint: Endpoint) -> OpenAIChatModel:
    client = AsyncOpenAI(
        base_url=endpoint.base_url,
        api_key=endpoint.key or NO_KEY,
        max_retries=0,
        timeout=web.TIMEOUT,
        http_client=web.model_client(),
    )
    return OpenAIChatModel(endpoint.name, provider=OpenAIProvider(openai_client=client))
