"""OpenAI's Responses API."""

import json

from tests.support.services.refusals import SIGNATURE, check_results, check_schema, check_tool_names, refuse_if


def answer(services, request):
    body = request.body
    refuse_if(
        body["model"].startswith("gpt-4") and "effort" in body.get("reasoning", {}),
        "Unsupported parameter: 'reasoning.effort' is not supported with this model.",
    )
    check_results(
        [item["call_id"] for item in body["input"] if item.get("type") == "function_call"],
        [item["call_id"] for item in body["input"] if item.get("type") == "function_call_output"],
    )
    check_tool_names([tool["name"] for tool in body.get("tools", [])])
    for tool in body.get("tools", []):
        check_schema(tool["parameters"])
    for item in body["input"]:
        is_unknown = item.get("type") == "reasoning" and item.get("encrypted_content") != SIGNATURE
        refuse_if(is_unknown and body.get("store") is False, "Items are not persisted when `store` is set to false.")
    request.prompt = "".join(str(item["content"]) for item in body["input"] if item.get("role") == "user")
    request.results = [item["output"] for item in body["input"] if item.get("type") == "function_call_output"]
    reply = services.reply_to(request)
    asked, written = reply.tokens
    response = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "status": "completed",
        "output": list(_output(request, reply)),
        "usage": {"input_tokens": asked, "output_tokens": written, "total_tokens": asked + written},
    }
    if not body.get("stream"):
        return response
    events = [event | {"sequence_number": number} for number, event in enumerate(_events(response))]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()


def _output(request, reply):
    step = len(request.results)
    if request.body["model"].startswith(("gpt-5", "gpt-6")):
        is_wanted = "reasoning.encrypted_content" in request.body.get("include", [])
        yield {
            "type": "reasoning",
            "id": f"rs_{step}",
            "summary": [],
            "encrypted_content": SIGNATURE if is_wanted else None,
        }
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        yield {"type": "message", "id": f"msg_{step}", "role": "assistant", "status": "completed", "content": content}
    for number, (name, arguments) in enumerate(reply.calls, step):
        ids = {"id": f"fc_{number}", "call_id": f"call_{number}"}
        yield {"type": "function_call", **ids, "name": name, "arguments": json.dumps(arguments)}


def _events(response):
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        if item["type"] == "message":
            text = item["content"][0]["text"]
            yield {"type": "response.output_text.delta", **place, "content_index": 0, "delta": text}
        if item["type"] == "function_call":
            yield {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}
