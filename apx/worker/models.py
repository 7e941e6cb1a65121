"""The model object for each endpoint, built once."""

from dataclasses import replace
from typing import TYPE_CHECKING

from apx.agents.worker.protocol import Endpoint
from apx.spec.providers import PROVIDERS
from apx.worker.lazy_import import in_import_thread, load

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_models: dict[Endpoint, "Model"] = {}


async def model_for(endpoint: Endpoint) -> "Model":
    # The timeout can differ with every request, and is no part of a model.
    endpoint = replace(endpoint, timeout=None)
    if endpoint not in _models:
        client = await load(f"providers.{PROVIDERS[endpoint.provider].client}")
        # Building a model imports its provider's class.
        model = await in_import_thread(lambda: client.model_at(endpoint))
        _models.setdefault(endpoint, model)
    return _models[endpoint]


async def end_conversations() -> None:
    """Stop each process of Claude Code that waits for a tool's result."""
    for model in list(_models.values()):
        if hasattr(model, "end_conversations"):
            await model.end_conversations()
