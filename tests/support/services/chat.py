"""Chat Completions, as each service serves it."""

import json
import re

from tests.support.models import encode
from tests.support.services.refusals import SIGNATURE, check_results, check_schema, check_tool_names, refuse_if

_PATHS = {
    "openrouter.ai": "/api/v1",
    "api.deepseek.com": "(/v1)?",
    "api.groq.com": "/openai/v1",
    "acme.openai.azure.com": r"/openai/(v1|deployments/[\w.-]+)",
}
_REASONING = {
    "openrouter.ai": {"reasoning_details": [{"type": "reasoning.encrypted", "data": SIGNATURE, "format": "unknown"}]},
    "api.deepseek.com": {"reasoning_content": SIGNATURE},
}
_CHARS_PER_TOKEN = 4


def serves(request):
    if "/deployments/" in request.path and "api-version" not in request.query:
        return False
    return re.fullmatch(f"{_PATHS.get(request.host, '/v1')}/chat/completions", request.path)


def answer(services, request):
    body = request.body
    _check(request.host, body)
    messages = body["messages"]
    if request.host == "ollama":
        messages = _fit_context(messages, services.ollama_context)
    request.prompt = "".join(str(message["content"]) for message in messages if message["role"] == "user")
    request.results = [str(message["content"]) for message in messages if message["role"] == "tool"]
    reply = services.reply_to(request)
    completion = json.loads(encode(request, reply)[1])
    completion["choices"][0]["message"].update(_REASONING.get(request.host, {}))
    if request.host == "openrouter.ai":
        completion["provider"] = "Upstream"
        completion["usage"]["cost"] = 0.125
    if request.host == "ollama":
        kept = min(_tokens(messages), services.ollama_context)
        completion["system_fingerprint"] = "fp_ollama"
        completion["usage"] = {"prompt_tokens": kept, "completion_tokens": 10, "total_tokens": kept + 10}
    return completion


def _check(host, body):
    tools = body.get("tools", [])
    refuse_if(len(tools) > 128, "Invalid 'tools': array too long. Expected an array with maximum length 128.")
    refuse_if(
        tools and body["model"].startswith(("gpt-5.6", "gpt-6")),
        "Function tools are not supported for this model in /v1/chat/completions. Please use /v1/responses instead.",
    )
    refuse_if(host == "api.mistral.ai" and "max_completion_tokens" in body, "Extra inputs are not permitted")
    check_tool_names([tool["function"]["name"] for tool in tools])
    call_ids = [call["id"] for message in body["messages"] for call in message.get("tool_calls", [])]
    check_results(call_ids, [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"])
    refuse_if(
        host == "api.mistral.ai" and not all(re.fullmatch(r"[a-zA-Z0-9]{9}", call_id) for call_id in call_ids),
        "Tool call id must be a-z, A-Z, 0-9, with a length of 9.",
    )
    for tool in tools:
        check_schema(tool["function"]["parameters"])
    for message in body["messages"]:
        for key in _REASONING.get(host, {}):
            is_missing = message.get("tool_calls") and SIGNATURE not in json.dumps(message.get(key))
            refuse_if(is_missing, f"The `{key}` must be passed back to the API.")


def _fit_context(messages, context):
    """Drop the oldest messages as Ollama does, which keeps the system's and the last."""
    system = [message for message in messages if message["role"] == "system"]
    rest = [message for message in messages if message["role"] != "system"]
    while len(rest) > 1 and _tokens(system + rest) > context:
        del rest[0]
    return system + rest


def _tokens(messages):
    return len(json.dumps(messages)) // _CHARS_PER_TOKEN
