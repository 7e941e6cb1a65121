"""Turning a model library's error into a sentence, and deciding whether to try again."""

import json
import math
import re

from pydantic_ai import exceptions

from apx.agents.worker.protocol import SIGN_IN_FIX, Endpoint, TransientError
from apx.errors import ApxError
from apx.system.json_values import parse_if_json
from apx.system.secrets import Redactor
from apx.worker import http

_MAX_ERROR_LENGTH = 400
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')
_SIGN_IN_FIXES = {"claude-code": "Sign in to Claude Code with `claude auth login`.", "chatgpt": SIGN_IN_FIX}


def translate_error(endpoint: Endpoint, error: Exception) -> ApxError:
    translated = _translate(endpoint, error)
    if endpoint.sign_in:
        # The run cannot mask a token that was renewed after it began.
        translated.args = (Redactor(endpoint.sign_in.secrets.readable_values())(str(translated)),)
    return translated


def _translate(endpoint: Endpoint, error: Exception) -> ApxError:
    model = f"The model `{endpoint.label}`"
    cause = http.root_cause(error)
    body = getattr(error, "body", None)
    if isinstance(cause, TransientError):
        return TransientError(f"{model} could not be used. {cause}")
    if isinstance(cause, ApxError):
        return ApxError(f"{model} could not be used. {cause}")
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return TransientError(
            f"{model} has no quota left: {_format_sentence(_reason(body) or error.message)}", math.inf
        )
    if isinstance(error, exceptions.ModelHTTPError):
        return _translate_status(endpoint, error.status_code, body, error.retry_after)
    status = _status_in(body)
    if status:
        return _translate_status(endpoint, status, body, None)
    if isinstance(error, exceptions.ModelConnectionError):
        return TransientError(f"{model} could not be reached: {_format_sentence(str(cause) or error.message)}")
    if isinstance(error, exceptions.ModelRequestRejectedError | exceptions.UserError):
        return ApxError(f"{model} refused the request: {_format_sentence(error.message)}")
    if isinstance(error, exceptions.ModelAPIError) and not isinstance(error, exceptions.ModelInvalidResponseError):
        return TransientError(f"{model} failed: {_format_sentence(error.message)}", error.retry_after)
    detail = _reason(body) or str(error).partition("\n")[0]
    return ApxError(f"{model} gave no usable response: check its `provider` and `base_url`. {_format_sentence(detail)}")


def _translate_status(endpoint: Endpoint, status: int, body: object, retry_after: float | None) -> ApxError:
    text = f"The model `{endpoint.label}` answered {status}: {_format_sentence(_reason(body) or 'no reason given')}"
    if status in (408, 409, 429) or status >= 500:
        if retry_after is None:
            retry_after = _retry_delay_in(body)
        return TransientError(text, retry_after)
    if status in (401, 403):
        return ApxError(f"{text} {_credential_fix(endpoint)}")
    if status == 404 and not endpoint.base_url:
        return ApxError(f"{text} Check its `name` in config.yaml.")
    if status == 404:
        return ApxError(f"{text} Check its `name` and `base_url` in config.yaml.")
    return ApxError(text)


def _credential_fix(endpoint: Endpoint) -> str:
    if endpoint.provider in _SIGN_IN_FIXES:
        return _SIGN_IN_FIXES[endpoint.provider]
    if endpoint.key:
        return "Check its `api_key` in config.yaml."
    return "A model with its own `base_url` needs an `api_key` in config.yaml."


def _status_in(body: object) -> int | None:
    """Return the status of an error that came inside a 200, as a gateway sends one once it has begun to answer."""
    if not isinstance(body, dict) or not isinstance(body.get("error"), dict):
        return None
    code = str(body["error"].get("code"))
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    return None


def _retry_delay_in(body: object) -> float | None:
    """Return the wait that Gemini asks for. The library reads it only when Google is called directly."""
    found = _RETRY_DELAY.search(json.dumps(body, default=str))
    return float(found[1]) if found else None


def _reason(body: object) -> str:
    """Return the innermost message in an error's body, followed by that of the provider behind a gateway."""
    if isinstance(body, list) and body:
        return _reason(body[0])
    if not isinstance(body, dict):
        return str(body or "")
    inner = body.get("error") or body.get("message") or body.get("detail")
    reason = _reason(inner) if inner else json.dumps(body, default=str)
    metadata = body.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):
        raw = metadata["raw"]
        if isinstance(raw, str):
            raw = parse_if_json(raw)
        return f"{reason.rstrip('.')}: {_reason(raw)}"
    return reason


def _format_sentence(text: str) -> str:
    """Return text as one short line that ends like a sentence."""
    line = " ".join(text[: _MAX_ERROR_LENGTH * 2].split())
    if len(line) <= _MAX_ERROR_LENGTH:
        return f"{line.rstrip('.')}."
    # Cut between words: a cut through a key would leave a part that redaction does not recognize.
    whole_words = line[:_MAX_ERROR_LENGTH].rpartition(" ")[0]
    return f"{whole_words} …"
