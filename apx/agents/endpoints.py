"""From a model's name to its address and key."""

import os
import re
from urllib.parse import urlsplit

from apx.agents.protocol import Endpoint
from apx.errors import ApxError
from apx.spec.config import Config
from apx.spec.models import KEY_VARIABLES, OWN_ADDRESSES, Model
from apx.spec.variables import Filler
from apx.system.text import did_you_mean

DEFAULT = "default"
_EXAMPLE = "http://127.0.0.1:8080/v1"
_ADDRESS = re.compile(r"https?://([^/@\s]+@)?([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?([/?]\S*)?", re.IGNORECASE)


def chosen(config: Config, label: str | None) -> str:
    """The name in the config of the model that a routine or an agent asks for. An only model is the default."""
    if not config.models:
        raise ApxError("No model is configured. Run `apx setup`, or add `models.default` to config.yaml.")
    label = label or DEFAULT
    if label in config.models:
        return label
    if label == DEFAULT and len(config.models) == 1:
        return next(iter(config.models))
    hint = did_you_mean(label, config.models) or " Add it under `models` in config.yaml."
    raise ApxError(f"There is no model named `{label}`.{hint}")


def with_fallbacks(config: Config, label: str) -> list[str]:
    labels = [label]
    while (fallback := config.models[labels[-1]].fallback) and fallback not in labels:
        labels.append(fallback)
    return labels


def endpoint(config: Config, label: str, fill: Filler) -> Endpoint:
    model = config.models[label]
    address = fill(model.base_url or OWN_ADDRESSES[model.provider]).rstrip("/").removesuffix("/chat/completions")
    if not _ADDRESS.fullmatch(address):
        raise ApxError(f"The `base_url` of the model `{label}` is not a web address. Write it like {_EXAMPLE}.")
    if model.provider == "anthropic":
        # Its client adds `/v1` itself, while OpenAI's expects it, and people write both alike.
        address = address.removesuffix("/v1")
    key = fill(model.api_key).strip() if model.api_key else _key_from_environment(label, model, address)
    if not (key.isascii() and key.isprintable()):
        raise ApxError(f"The key of the model `{label}` holds a character that no key has. Set it again.")
    return Endpoint(label, model.provider, model.name, address, key, model.patience, model.max_output)


def _key_from_environment(label: str, model: Model, address: str) -> str:
    """The provider's variable holds the key to the provider's server, so no other server is sent it."""
    own = urlsplit(OWN_ADDRESSES[model.provider])
    if not f"{address}/".lower().startswith(f"https://{own.netloc}/"):
        return ""
    variable = KEY_VARIABLES[model.provider]
    if key := os.environ.get(variable, "").strip():
        return key
    raise ApxError(
        f"The model `{label}` has no key. Give it `api_key: secret://NAME` in config.yaml, or set {variable}."
    )
