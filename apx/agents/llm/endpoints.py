"""Resolving a model's name to its address and key."""

import os
import re
from urllib.parse import urlsplit

from apx.agents.worker.protocol import Endpoint
from apx.errors import ApxError
from apx.spec.config import Config
from apx.spec.interpolation import Interpolator
from apx.spec.models import API_KEY_VARIABLES, DEFAULT_BASE_URLS, Model
from apx.system.text import did_you_mean

DEFAULT_MODEL = "default"
_EXAMPLE_URL = "http://127.0.0.1:8080/v1"
_HTTP_URL = re.compile(r"https?://([^/@\s]+@)?([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?([/?]\S*)?", re.IGNORECASE)


def resolve_model_name(config: Config, label: str | None) -> str:
    """Return the config's name for the model that a routine or an agent asks for. A sole model is the default."""
    if not config.models:
        raise ApxError("No model is configured. Run `apx setup`, or add `models.default` to config.yaml.")
    label = label or DEFAULT_MODEL
    if label in config.models:
        return label
    if label == DEFAULT_MODEL and len(config.models) == 1:
        return next(iter(config.models))
    hint = did_you_mean(label, config.models) or " Add it under `models` in config.yaml."
    raise ApxError(f"There is no model named `{label}`.{hint}")


def fallback_chain(config: Config, label: str) -> list[str]:
    """Return the model's name followed by those of its fallbacks, stopping at a cycle."""
    labels = [label]
    fallback = config.models[label].fallback
    while fallback and fallback not in labels:
        labels.append(fallback)
        fallback = config.models[fallback].fallback
    return labels


def resolve_endpoint(config: Config, label: str, interpolate: Interpolator) -> Endpoint:
    """Resolve and validate the address and the key of a configured model."""
    model = config.models[label]
    address = interpolate(model.base_url or DEFAULT_BASE_URLS[model.provider])
    address = address.rstrip("/").removesuffix("/chat/completions")
    if not _HTTP_URL.fullmatch(address):
        raise ApxError(f"The `base_url` of the model `{label}` is not a web address. Write it like {_EXAMPLE_URL}.")
    if model.provider == "anthropic":
        # Anthropic's client adds `/v1` itself, while OpenAI's expects it, and people write both addresses alike.
        address = address.removesuffix("/v1")
    key = _resolve_key(label, model, address, interpolate)
    if not (key.isascii() and key.isprintable()):
        raise ApxError(f"The key of the model `{label}` holds a character that no key has. Set it again.")
    return Endpoint(label, model.provider, model.name, address, key, model.request_timeout, model.max_output)


def _resolve_key(label: str, model: Model, address: str, interpolate: Interpolator) -> str:
    if model.api_key:
        return interpolate(model.api_key).strip()
    return _key_from_environment(label, model, address)


def _key_from_environment(label: str, model: Model, address: str) -> str:
    """Return the key in the provider's variable, but only for the provider's own server."""
    own = urlsplit(DEFAULT_BASE_URLS[model.provider])
    if not f"{address}/".lower().startswith(f"https://{own.netloc}/"):
        return ""
    variable = API_KEY_VARIABLES[model.provider]
    key = os.environ.get(variable, "").strip()
    if key:
        return key
    raise ApxError(
        f"The model `{label}` has no key. Give it `api_key: secret://NAME` in config.yaml, or set {variable}."
    )
