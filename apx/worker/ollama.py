"""Noticing that Ollama has cut a prompt.

When a conversation outgrows the context, Ollama drops its oldest messages, the task first, and answers as if nothing
had happened. Its OpenAI protocol can neither raise the context nor turn that off, and it counts only the tokens that
it kept.
"""

import asyncio
import re

import httpx2
from pydantic_ai.messages import ModelResponse

from apx.agents.worker.protocol import Endpoint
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


def estimate_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def was_cut(context: int | None, sent: int, kept: int, written: int) -> bool:
    """Say whether a conversation of about `sent` tokens lost some, given how many Ollama kept and wrote."""
    if context is None:
        return kept < sent / 2
    return sent > context or kept + written >= context
