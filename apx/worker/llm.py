"""One request to a model, through pydantic-ai."""

import asyncio
import json
import math
import pickle

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolReturnPart, UserPromptPart
from pydantic_ai.messages import ModelRequest as RequestMessage
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition as FunctionTool

from apx.agents.worker.protocol import Endpoint, ModelRequest, Reply, ToolCall, TransientError
from apx.errors import ApxError
from apx.worker import http

_CUT_OFF_BY = {"length": "its limit on length", "content_filter": "a content filter", "error": "an error"}
_CHARS_PER_TOKEN = 4
_MAX_ERROR_LENGTH = 400


async def request(model: Model, request: ModelRequest) -> Reply:
    """Send one request to a model and return its reply. Any failure is raised as an ApxError."""
    endpoint = request.endpoint
    tools = [
        FunctionTool(
            name=tool.name, description=tool.description, parameters_json_schema=dict(tool.parameters), strict=False
        )
        for tool in request.tools
    ]
    settings = None
    if endpoint.max_output:
        settings = ModelSettings(max_tokens=endpoint.max_output)
    try:
        async with asyncio.timeout(endpoint.timeout):
            response = await model_request(
                model,
                _build_messages(request),
                model_settings=settings,
                model_request_parameters=ModelRequestParameters(function_tools=tools),
            )
    except TimeoutError:
        raise TransientError(f"The model `{endpoint.label}` did not answer in {endpoint.timeout}s.", math.inf) from None
    except Exception as error:
        raise _translate_error(endpoint, error) from None
    return _build_reply(request, response)


def _build_messages(request: ModelRequest) -> list[ModelMessage]:
    messages: list[ModelMessage] = [RequestMessage([UserPromptPart(request.prompt)], instructions=request.instructions)]
    for turn in request.turns:
        results = [
            ToolReturnPart(call.tool, result, call.id)
            for call, result in zip(turn.reply.calls, turn.results, strict=True)
        ]
        messages.append(pickle.loads(turn.reply.original))
        messages.append(RequestMessage(results, instructions=request.instructions))
    return messages


def _build_reply(request: ModelRequest, response: ModelResponse) -> Reply:
    calls = _tool_calls(response)
    text = response.text or ""
    cut_off = _CUT_OFF_BY.get(response.finish_reason or "")
    # A server that reports no usage must not escape the limits.
    tokens = response.usage.total_tokens or _estimate_tokens(request, text, calls)
    return Reply(text, calls, cut_off, tokens, _cost(response), pickle.dumps(response))


def _tool_calls(response: ModelResponse) -> tuple[ToolCall, ...]:
    calls = []
    for call in response.tool_calls:
        arguments = call.args
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments or {}, ensure_ascii=False)
        calls.append(ToolCall(call.tool_call_id, call.tool_name, arguments))
    return tuple(calls)


def _estimate_tokens(request: ModelRequest, text: str, calls: tuple[ToolCall, ...]) -> int:
    parts = [request.instructions, request.prompt, str(request.tools), text, str(calls)]
    for turn in request.turns:
        parts += [turn.reply.text, str(turn.reply.calls), *turn.results]
    return sum(len(part) for part in parts) // _CHARS_PER_TOKEN


def _cost(response: ModelResponse) -> float | None:
    try:
        return float(response.cost().total_price)
    except (LookupError, ValueError):
        return None


def _translate_error(endpoint: Endpoint, error: Exception) -> ApxError:
    model = f"The model `{endpoint.label}`"
    cause = http.root_cause(error)
    if isinstance(cause, ApxError):
        return ApxError(f"{model} could not be used. {cause}")
    if isinstance(error, exceptions.ModelHTTPError):
        return _translate_http_error(endpoint, error)
    if isinstance(error, exceptions.ModelConnectionError):
        return TransientError(f"{model} could not be reached: {_format_sentence(str(cause) or error.message)}")
    is_permanent = isinstance(error, exceptions.ModelRequestRejectedError | exceptions.ModelInvalidResponseError)
    if isinstance(error, exceptions.ModelAPIError) and not is_permanent:
        return TransientError(f"{model} failed: {_format_sentence(error.message)}", error.retry_after)
    detail = _error_message(getattr(error, "body", None)) or str(error).partition("\n")[0]
    return ApxError(f"{model} gave no usable response: check its `provider` and `base_url`. {_format_sentence(detail)}")


def _translate_http_error(endpoint: Endpoint, error: exceptions.ModelHTTPError) -> ApxError:
    status = error.status_code
    reason = _error_message(error.body) or "no reason given"
    text = f"The model `{endpoint.label}` answered {status}: {_format_sentence(reason)}"
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return TransientError(text, math.inf)
    if status in (408, 409, 429) or status >= 500:
        return TransientError(text, error.retry_after)
    if status in (401, 403):
        if endpoint.key:
            return ApxError(f"{text} Check its `api_key` in config.yaml.")
        return ApxError(f"{text} A model with its own `base_url` needs an `api_key` in config.yaml.")
    if status == 404:
        return ApxError(f"{text} Check its `name` and `base_url` in config.yaml.")
    return ApxError(text)


def _error_message(body: object) -> str:
    """Return the innermost error message in a response body."""
    while isinstance(body, dict):
        inner = body.get("error") or body.get("message")
        if not inner:
            break
        body = inner
    return str(body or "")


def _format_sentence(text: str) -> str:
    """Return text as one short line that ends like a sentence."""
    line = " ".join(text[: _MAX_ERROR_LENGTH * 2].split())
    if len(line) <= _MAX_ERROR_LENGTH:
        return f"{line.rstrip('.')}."
    # Cut between words: a cut through a key would leave a part that redaction does not recognize.
    whole_words = line[:_MAX_ERROR_LENGTH].rpartition(" ")[0]
    return f"{whole_words} …"
