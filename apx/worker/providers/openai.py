"""OpenAI's chat protocol, which most other servers speak too."""

from functools import lru_cache
from urllib.parse import urlsplit

from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider

from apx.agents.worker.protocol import Endpoint
from apx.worker import http
from apx.worker.providers import NO_KEY

# Others, such as Ollama and OpenRouter, know only `max_tokens`, and would answer with no limit.
_WITH_MAX_COMPLETION_TOKENS = (".openai.com", ".azure.com")


@lru_cache(maxsize=32)
def model_at(endpoint: Endpoint) -> OpenAIChatModel:
    client = AsyncOpenAI(
        base_url=endpoint.base_url,
        api_key=endpoint.key or NO_KEY,
        max_retries=0,
        timeout=http.TIMEOUT,
        http_client=http.model_client(),
    )
    host = str(urlsplit(endpoint.base_url).hostname)
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=host.endswith(_WITH_MAX_COMPLETION_TOKENS))
    return OpenAIChatModel(endpoint.name, provider=OpenAIProvider(openai_client=client), profile=profile)
