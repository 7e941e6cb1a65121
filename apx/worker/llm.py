"""One request to a model, through pydantic-ai."""

import asyncio
import contextlib
import json
import math
import pickle
from dataclasses import replace

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolReturnPart, UserPromptPart
from pydantic_ai.messages import ModelRequest as RequestMessage
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition as FunctionTool

from apx.agents.worker.protocol import (
    CHARS_PER_TOKEN,
    CONTEXT_FIX,
    Endpoint,
    ModelRequest,
    Reply,
    ToolCall,
    TransientError,
)
from apx.spec.providers import PROVIDERS
from apx.worker import ollama
from apx.worker.model_errors import translate_error
from apx.worker.tool_schemas import fit_tools, unwrap_call

_CUT_OFF_BY = {"length": "its limit on length", "content_filter": "a content filter"}
# Reasons for stopping that pydantic-ai does not map for every provider.
_FAILED_FINISHES = ("error", "insufficient_system_resource")


async def request(model: Model, request: ModelRequest) -> Reply:
    """Send one request to a model and return its reply. Any failure is raised as an ApxError."""
    endpoint = request.endpoint
    try:
        async with asyncio.timeout(endpoint.timeout):
            parameters = _build_parameters(request)
            # A direct request skips this step, which fits the ids of another provider's calls to this one.
            messages = model.prepare_messages(_build_messages(request), parameters)
            response = await model_request(
                model, messages, model_settings=_build_settings(endpoint), model_request_parameters=parameters
            )
    except TimeoutError:
        text = f"The model `{endpoint.label}` did not answer in {math.ceil(endpoint.timeout or 0)}s."
        raise TransientError(text, math.inf) from None
    except Exception as error:
        raise translate_error(endpoint, error) from None
    reply = _build_reply(request, response)
    _check_finished(endpoint, response, reply)
    if ollama.is_ollama(endpoint, response):
        reply = replace(reply, context_size=await ollama.context_size(endpoint))
        _check_context(request, response, reply)
    return reply


def _build_settings(endpoint: Endpoint) -> ModelSettings:
    settings = ModelSettings(max_retries=0)
    if endpoint.max_output:
        settings["max_tokens"] = endpoint.max_output
    if endpoint.effort == "none":
        settings["thinking"] = False
    elif endpoint.effort:
        settings["thinking"] = endpoint.effort
    return settings


def _build_parameters(request: ModelRequest) -> ModelRequestParameters:
    tools = [
        FunctionTool(
            name=tool.name, description=tool.description, parameters_json_schema=dict(tool.parameters), strict=False
        )
        for tool in fit_tools(request.tools)
    ]
    return ModelRequestParameters(function_tools=tools)


def _build_messages(request: ModelRequest) -> list[ModelMessage]:
    messages: list[ModelMessage] = [RequestMessage([UserPromptPart(request.prompt)], instructions=request.instructions)]
    for turn in request.turns:
        if turn.follow_up:
            # Providers refuse a message that is empty, or is only reasoning.
            messages.append(ModelResponse([TextPart(turn.reply.text.strip() or "(empty)")]))
            messages.append(RequestMessage([UserPromptPart(turn.follow_up)], instructions=request.instructions))
            continue
        response: ModelResponse = pickle.loads(turn.reply.original)
        if request.endpoint.provider == "anthropic":
            # It refuses text that is only white space, which some models write before a call.
            response.parts = [part for part in response.parts if not isinstance(part, TextPart) or part.content.strip()]
        results = [
            ToolReturnPart(call.tool_name, result, call.tool_call_id)
            for call, result in zip(response.tool_calls, turn.results, strict=True)
        ]
        messages.append(response)
        messages.append(RequestMessage(results, instructions=request.instructions))
    return messages


def _build_reply(request: ModelRequest, response: ModelResponse) -> Reply:
    calls = _tool_calls(response)
    text = response.text or ""
    cut_off = _CUT_OFF_BY.get(response.finish_reason or "")
    # A server that reports no usage must not escape the limits.
    tokens = response.usage.total_tokens or _estimate_tokens(request, text, calls)
    return Reply(text, calls, cut_off, tokens, _cost(request.endpoint, response), pickle.dumps(response))


def _tool_calls(response: ModelResponse) -> tuple[ToolCall, ...]:
    calls = []
    for call in response.tool_calls:
        arguments = call.args
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments or {}, ensure_ascii=False)
        calls.append(unwrap_call(ToolCall(call.tool_call_id, call.tool_name, arguments)))
    return tuple(calls)


def _estimate_tokens(request: ModelRequest, text: str, calls: tuple[ToolCall, ...]) -> int:
    parts = [request.instructions, request.prompt, str(request.tools), text, str(calls)]
    for turn in request.turns:
        parts += [turn.reply.text, str(turn.reply.calls), *turn.results, turn.follow_up]
    return sum(len(part) for part in parts) // CHARS_PER_TOKEN


def _cost(endpoint: Endpoint, response: ModelResponse) -> float | None:
    """Return what the provider says that it charged, or else its list price."""
    if response.usage.cost is not None:
        return float(response.usage.cost)
    if not PROVIDERS[endpoint.provider].is_metered:
        return None
    if response.provider_name == "openai-compatible":
        # An unknown server may run an open model itself, but it can only pass on to OpenAI one that is not open.
        if "gpt-oss" in endpoint.name:
            return None
        response = replace(response, provider_name="openai")
    # The name that comes back may be a deployment's.
    for name in (response.model_name, endpoint.name):
        with contextlib.suppress(LookupError, ValueError):
            return float(replace(response, model_name=name).cost().total_price)
    return None


def _check_finished(endpoint: Endpoint, response: ModelResponse, reply: Reply) -> None:
    """Raise a TransientError for a response that the provider gave up on, or that is all unfinished reasoning."""
    model = f"The model `{endpoint.label}`"
    reason = (response.provider_details or {}).get("finish_reason")
    if response.finish_reason == "error" or reason in _FAILED_FINISHES:
        raise TransientError(f"{model} broke off its answer: {reason or 'a malformed tool call'}.", discarded=reply)
    if response.finish_reason == "length" and response.thinking and not reply.text and not reply.calls:
        text = f"{model} was cut off while it was still reasoning. Lower its `effort`, or raise its `max_output`."
        raise TransientError(text, math.inf, discarded=reply)


def _check_context(request: ModelRequest, response: ModelResponse, reply: Reply) -> None:
    """Raise a TransientError if Ollama did not read the whole conversation."""
    if not ollama.was_cut(request, response.usage, reply.context_size):
        return
    size = f" of {reply.context_size:,} tokens" if reply.context_size else ""
    text = f"The run outgrew Ollama's context{size}, so `{request.endpoint.label}` may have lost part of its task."
    raise TransientError(f"{text} {CONTEXT_FIX}", math.inf, discarded=reply)
