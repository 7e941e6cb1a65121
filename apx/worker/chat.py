"""One request to a model, through pydantic-ai."""

import asyncio
import json
import math
import pickle

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, ToolReturnPart, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from apx.agents.protocol import Ask, Call, Endpoint, PassingError, Reply
from apx.errors import ApxError
from apx.worker import web

_CUT_OFF_BY = {"length": "its limit on length", "content_filter": "a content filter", "error": "an error"}
_CHARACTERS_A_TOKEN = 4
_LONGEST_EXPLANATION = 400


async def ask(model: Model, request: Ask) -> Reply:
    endpoint = request.endpoint
    tools = [
        ToolDefinition(
            name=tool.name, description=tool.description, parameters_json_schema=dict(tool.parameters), strict=False
        )
        for tool in request.tools
    ]
    try:
        async with asyncio.timeout(endpoint.timeout):
            response = await model_request(
                model,
                _messages(request),
                model_settings=ModelSettings(max_tokens=endpoint.max_output) if endpoint.max_output else None,
                model_request_parameters=ModelRequestParameters(function_tools=tools),
            )
    except TimeoutError:
        raise PassingError(f"The model `{endpoint.label}` did not answer in {endpoint.timeout}s.", math.inf) from None
    except Exception as error:
        raise _explain(endpoint, error) from None
    return _reply(request, response)


def _messages(request: Ask) -> list[ModelMessage]:
    messages: list[ModelMessage] = [ModelRequest([UserPromptPart(request.prompt)], instructions=request.instructions)]
    for turn in request.turns:
        results = [
            ToolReturnPart(call.tool, result, call.id)
            for call, result in zip(turn.reply.calls, turn.results, strict=True)
        ]
        messages += pickle.loads(turn.reply.original), ModelRequest(results, instructions=request.instructions)
    return messages


def _reply(request: Ask, response: ModelResponse) -> Reply:
    calls = tuple(
        Call(
            call.tool_call_id,
            call.tool_name,
            call.args if isinstance(call.args, str) else json.dumps(call.args or {}, ensure_ascii=False),
        )
        for call in response.tool_calls
    )
    text = response.text or ""
    # A server that reports no usage must not escape the limits.
    tokens = response.usage.total_tokens or _estimate(request, text, calls)
    return Reply(
        text, calls, _CUT_OFF_BY.get(response.finish_reason or ""), tokens, _cost(response), pickle.dumps(response)
    )


def _estimate(request: Ask, text: str, calls: tuple[Call, ...]) -> int:
    earlier = [part for turn in request.turns for part in (turn.reply.text, str(turn.reply.calls), *turn.results)]
    everything = (request.instructions, request.prompt, str(request.tools), *earlier, text, str(calls))
    return sum(map(len, everything)) // _CHARACTERS_A_TOKEN


def _cost(response: ModelResponse) -> float | None:
    try:
        return float(response.cost().total_price)
    except (LookupError, ValueError):
        return None


def _explain(endpoint: Endpoint, error: Exception) -> ApxError:
    model, cause = f"The model `{endpoint.label}`", web.cause_of(error)
    if isinstance(cause, ApxError):
        return ApxError(f"{model} could not be used. {cause}")
    if isinstance(error, exceptions.ModelHTTPError):
        return _explain_status(endpoint, error)
    if isinstance(error, exceptions.ModelConnectionError):
        return PassingError(f"{model} could not be reached: {_sentence(str(cause) or error.message)}")
    if isinstance(error, exceptions.ModelAPIError) and not isinstance(
        error, exceptions.ModelRequestRejectedError | exceptions.ModelInvalidResponseError
    ):
        return PassingError(f"{model} failed: {_sentence(error.message)}", error.retry_after)
    said = _said_in(getattr(error, "body", None)) or str(error).partition("\n")[0]
    return ApxError(f"{model} gave no usable response: check its `provider` and `base_url`. {_sentence(said)}")


def _explain_status(endpoint: Endpoint, error: exceptions.ModelHTTPError) -> ApxError:
    status = error.status_code
    text = f"The model `{endpoint.label}` answered {status}: {_sentence(_said_in(error.body) or 'no reason given')}"
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return PassingError(text, math.inf)
    if status in (408, 409, 429) or status >= 500:
        return PassingError(text, error.retry_after)
    if status in (401, 403):
        fix = "Check its `api_key`" if endpoint.key else "A model with its own `base_url` needs an `api_key`"
        return ApxError(f"{text} {fix} in config.yaml.")
    return ApxError(f"{text} Check its `name` and `base_url` in config.yaml." if status == 404 else text)


def _said_in(body: object) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return str(body or "")


def _sentence(text: str) -> str:
    """Cut between words, since a cut through a key would leave a part that the mask does not know."""
    words = " ".join(text[: _LONGEST_EXPLANATION * 2].split())
    return (
        f"{words[:_LONGEST_EXPLANATION].rpartition(' ')[0]} …"
        if len(words) > _LONGEST_EXPLANATION
        else f"{words.rstrip('.')}."
    )
