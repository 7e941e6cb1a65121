"""Resolving a model's name to its address and key."""

import os
import re
import shutil
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from apx.errors import ApxError
from apx.spec.interpolation import Interpolator
from apx.spec.providers import PROVIDERS, pick_provider
from apx.system.secrets import Secrets
from apx.system.sign_ins import SignIn
from apx.system.text import did_you_mean

if TYPE_CHECKING:
    from apx.agents.worker.protocol import Endpoint
    from apx.spec.config import Config
    from apx.spec.config_summary import ConfigSummary, ModelAccess
    from apx.spec.models import Model

DEFAULT_MODEL = "default"
# Where its installer puts it, which a service's PATH often lacks.
_CLAUDE_CODE_PATH = "~/.local/bin/claude"
_EXAMPLE_URL = "http://127.0.0.1:8080/v1"
_HTTP_URL = re.compile(r"https?://([^/@\s]+@)?([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?([/?]\S*)?", re.IGNORECASE)


class ResolvedAccess(NamedTuple):
    """The fields of an `Endpoint` that depend on this machine."""

    provider: str
    base_url: str = ""
    key: str = ""
    program: str | None = None
    sign_in: SignIn | None = None


def resolve_model_name(config: "Config | ConfigSummary", label: str | None) -> str:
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


def fallback_chain(config: "Config", label: str) -> list[str]:
    """Return the model's name followed by those of its fallbacks, stopping at a cycle."""
    labels = [label]
    fallback = config.models[label].fallback
    while fallback and fallback not in labels:
        labels.append(fallback)
        fallback = config.models[fallback].fallback
    return labels


def resolve_endpoint(config: "Config", label: str, interpolate: Interpolator) -> "Endpoint":
    """Return a configured model, ready to be called."""
    from apx.agents.worker.protocol import Endpoint

    model = config.models[label]
    return Endpoint(
        label=label,
        name=model.name,
        timeout=model.request_timeout,
        max_output=model.max_output,
        effort=model.effort,
        **resolve_access(label, model, interpolate)._asdict(),
    )


def resolve_access(label: str, model: "Model | ModelAccess", interpolate: Interpolator) -> ResolvedAccess:
    """Resolve and validate what it takes to reach a model: its address and key, or its subscription."""
    if model.provider == "claude-code":
        return ResolvedAccess(model.provider, program=_find_claude_code(label))
    if model.provider == "chatgpt":
        sign_in = chatgpt_sign_in(interpolate.secrets)
        if not sign_in.load():
            from apx.agents.worker.protocol import SIGN_IN_FIX

            raise ApxError(f"The model `{label}` uses ChatGPT, and nobody is signed in. {SIGN_IN_FIX}")
        return ResolvedAccess(model.provider, sign_in=sign_in)
    address = _clean_address(label, interpolate(model.address or ""))
    provider = pick_provider(model.provider, address)
    if model.api_key:
        key = interpolate(model.api_key).strip()
    else:
        key = _key_from_environment(label, provider, address)
    if not (key.isascii() and key.isprintable()):
        raise ApxError(f"The key of the model `{label}` holds a character that no key has. Set it again.")
    return ResolvedAccess(provider, address, key)


def chatgpt_sign_in(secrets: Secrets) -> SignIn:
    return SignIn(secrets, "chatgpt")


def _clean_address(label: str, address: str) -> str:
    """Return a base URL, also when the address of one call was pasted. Its query stays."""
    problem = f"The `base_url` of the model `{label}` is not a web address. Write it like {_EXAMPLE_URL}."
    if not _HTTP_URL.fullmatch(address):
        raise ApxError(problem)
    try:
        parts = urlsplit(address)
    except ValueError:
        raise ApxError(problem) from None
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions")).geturl()


def _key_from_environment(label: str, provider: str, address: str) -> str:
    """Return the key in the provider's variable, but only for the provider's own server."""
    variable = PROVIDERS[provider].key_variable
    if not variable or not PROVIDERS[provider].owns(address):
        return ""
    key = os.environ.get(variable, "").strip()
    if key:
        return key
    raise ApxError(
        f"The model `{label}` has no key. Give it `api_key: secret://NAME` in config.yaml, or set {variable}."
    )


def _find_claude_code(label: str) -> str:
    program = shutil.which("claude") or shutil.which(os.path.expanduser(_CLAUDE_CODE_PATH))
    if not program:
        raise ApxError(
            f"The model `{label}` uses Claude Code, and there is no `claude` on the PATH. "
            "Install it, and sign in with `claude auth login`."
        )
    if not find_spec("claude_agent_sdk"):
        raise ApxError(f"The model `{label}` needs apx's `claude-code` extra. Install apx again, as '.[claude-code]'.")
    return os.path.abspath(program)
