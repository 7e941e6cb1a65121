"""Noticing that Ollama has cut a prompt.

When a conversation outgrows the context, Ollama drops its oldest messages, the task first, and answers as if nothing
had happened. Its OpenAI protocol can neither raise the context nor turn that off, and it counts only the tokens that
it kept.
"""

import asyncio
import pickle
import re

import httpx2
from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from apx.agents.worker.protocol import Endpoint, ModelRequest
from apx.worker import http

_TIMEOUT = 10
# About one token each, erring towards too many. Small models spend a token on each digit and each sign.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[^\W\d\u0800-\U0010ffff]{1,2}|\S|\n|[ \t]{2,}| (?=\d)")
_client = http.model_client()


def is_ollama(endpoint: Endpoint, response: ModelResponse) -> bool:
    return endpoint.provider == "ollama" or (response.provider_details or {}).get("system_fingerprint") == "fp_ollama"


async def context_size(endpoint: Endpoint) -> int | None:
    """Return the context, in tokens, that the model is loaded with. It is unknown for one in Ollama's cloud."""
    url = f"{endpoint.base_url.removesuffix('/v1')}/api/ps"
    headers = {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    names = (endpoint.name.lower(), f"{endpoint.name.lower()}:latest")
    try:
        response = await asyncio.wait_for(_client.get(url, headers=headers), _TIMEOUT)
        for model in response.json()["models"]:
            if model["name"].lower() in names:
                return int(model["context_length"])
    except (httpx2.HTTPError, TimeoutError, ValueError, LookupError, TypeError):
        return None
    return None


def was_cut(request: ModelRequest, usage: RequestUsage, context: int | None) -> bool:
    """Say whether Ollama may have lost part of a conversation. Near the limit, this errs towards yes."""
    if context is None:
        # All that can be seen is that a conversation which grew was counted as shorter.
        if not request.turns or not request.turns[-1].results:
            return False
        earlier: ModelResponse = pickle.loads(request.turns[-1].reply.original)
        return earlier.model_name == request.endpoint.name and usage.input_tokens < earlier.usage.input_tokens
    if request.turns:
        last = request.turns[-1]
        sent = last.reply.tokens + _estimate_tokens(*last.results, last.follow_up)
    else:
        sent = _estimate_tokens(request.instructions, request.prompt)
    return sent > context or usage.total_tokens >= context


def _estimate_tokens(*texts: str) -> int:
    return sum(len(_TOKEN.findall(text)) for text in texts)
