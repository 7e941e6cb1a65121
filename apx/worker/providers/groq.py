"""Groq, whose client is built on httpx and refuses a client of httpx2."""

import re

import httpx
from groq import AsyncGroq
from pydantic_ai.models.groq import GroqModel
from pydantic_ai.providers.groq import GroqProvider

from apx.agents.worker.protocol import Endpoint
from apx.system.http import tls_context
from apx.worker import http
from apx.worker.providers import NO_KEY


class _SizeLimitedStream(http.SizeLimitedStream, httpx.AsyncByteStream):
    pass


def model_at(endpoint: Endpoint) -> GroqModel:
    client = AsyncGroq(
        # The client adds this path itself.
        base_url=re.sub(r"(/openai)?/v1$", "", endpoint.base_url),
        api_key=endpoint.key or NO_KEY,
        timeout=httpx.Timeout(**http.TIMEOUT.as_dict()),
        http_client=httpx.AsyncClient(
            verify=tls_context(), event_hooks={"request": [http.detect_dead_connection], "response": [_limit_size]}
        ),
    )
    return GroqModel(endpoint.name, provider=GroqProvider(groq_client=client))


async def _limit_size(response: httpx.Response) -> None:
    assert isinstance(response.stream, httpx.AsyncByteStream)
    response.stream = _SizeLimitedStream(response.stream)  # type: ignore[arg-type]
