"""The Gemini API."""

import base64
import re

from tests.support.services.refusals import SIGNATURE, check_schema, nodes, refuse_if

ROUTE = re.compile(r"generativelanguage\.googleapis\.com/v1beta/models/([\w.-]+):generateContent")
# The second is what Google documents for a call that another model made.
_SIGNATURES = (SIGNATURE, base64.b64encode(b"skip_thought_signature_validator").decode())


def answer(services, request):
    body = request.body
    for tool in body.get("tools", []):
        for declaration in tool["functionDeclarations"]:
            schema = declaration.get("parametersJsonSchema") or declaration["parameters_json_schema"]
            check_schema(schema)
            refuse_if(any("$schema" in node for node in nodes(schema)), 'Unknown name "$schema".')
    parts = [part for content in body["contents"] for part in content["parts"]]
    for content in body["contents"]:
        calls = [part for part in content["parts"] if "functionCall" in part]
        refuse_if(
            calls and calls[0].get("thoughtSignature") not in _SIGNATURES,
            "Function call is missing a thought_signature.",
        )
    request.prompt = parts[0]["text"]
    request.results = [str(part["functionResponse"]["response"]) for part in parts if "functionResponse" in part]
    reply = services.reply_to(request)
    said = [{"text": reply.text}] if reply.text else []
    said += [
        {"functionCall": {"name": name, "args": args}, "thoughtSignature": SIGNATURE} for name, args in reply.calls
    ]
    asked, written = reply.tokens
    return {
        "candidates": [{"content": {"role": "model", "parts": said}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": asked,
            "candidatesTokenCount": written,
            "totalTokenCount": asked + written,
        },
        "modelVersion": ROUTE.fullmatch(request.host + request.path)[1],
    }
