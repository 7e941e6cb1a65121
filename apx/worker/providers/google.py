"""Google's Gemini API."""

import re

from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from apx.agents.worker.protocol import Endpoint
from apx.worker import http
from apx.worker.providers import NO_KEY


def model_at(endpoint: Endpoint) -> GoogleModel:
    # The client adds the version itself. `/openai` is the same service in OpenAI's protocol.
    base_url = re.sub(r"/v1(beta)?(/openai)?$", "", endpoint.base_url)
    provider = GoogleProvider(api_key=endpoint.key or NO_KEY, base_url=base_url, http_client=http.model_client())
    return GoogleModel(endpoint.name.removeprefix("models/"), provider=provider)
