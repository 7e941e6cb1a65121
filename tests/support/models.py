"""A scripted model on loopback, which speaks OpenAI's and Anthropic's protocols to their real clients.

    with ModelServer() as model:
        apx.configure(models={"default": model.config()})
        model.script(call("read_file", path="stock.csv"), "SKIP")
        model.script("Order flour.", when="low stock")

A reply is text, a `Reply`, or a function from the `Request` to either. A script serves the requests whose prompt holds
its `when`, in order, and repeats its last reply. The script that was added last is tried first.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a tool's name and its arguments: a dict, or text to send as it is."""
    cut_off: bool = False
    tokens: tuple | None = (100, 10)
    status: int = 200
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None
    """A body to send in place of the protocol's."""


def call(tool, /, **arguments):
    return Reply(calls=[(tool, arguments)])


def error(status, message="Scripted trouble", retry_after=0):
    return Reply(message, status=status, headers={} if retry_after is None else {"retry-after": str(retry_after)})


@dataclass
class Request:
    path: str
    headers: dict
    raw: bytes

    def __post_init__(self):
        self.body = json.loads(self.raw)
        self.is_anthropic = "/messages" in self.path
        messages = self.body["messages"]
        system = [message["content"] for message in messages if message["role"] in ("system", "developer")]
        self.instructions = _text(self.body.get("system") or system)
        self.prompt = _text(next(message["content"] for message in messages if message["role"] == "user"))
        self.tools = [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]
        blocks = [
            block for message in messages if isinstance(message.get("content"), list) for block in message["content"]
        ]
        self.results = [
            _text(part["content"])
            for part in (*messages, *blocks)
            if part.get("role") == "tool" or part.get("type") == "tool_result"
        ]
        self.key = self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")


class ModelServer(LoopbackServer):
    def __init__(self, *replies):
        super().__init__(_Handler)
        self.url += "/v1"
        self.requests = []
        self._scripts = []
        self._lock = threading.Lock()
        self.script(*(replies or ["SKIP"]))

    def config(self, provider="openai", **keys):
        """An entry for `models` in config.yaml."""
        return {"provider": provider, "name": "scripted", "base_url": self.url, **keys}

    def script(self, *replies, when=""):
        self._scripts.insert(0, (when, list(replies)))

    def asked(self, when):
        return [request for request in self.requests if when in request.prompt]

    def hang(self, request):
        """A reply that does not come while the server is open."""
        self.closing.wait()
        return error(503)

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            replies = next(replies for when, replies in self._scripts if when in request.prompt)
            reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(request) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        reply = self.server.reply_to(request)
        kind, body = ("application/json", reply.raw) if reply.raw is not None else encode(request, reply)
        self.send_response(reply.status)
        for name, value in {"content-type": kind, "content-length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def encode(request, reply):
    if reply.status != 200:
        body = {"type": "error", "error": {"type": "scripted_error", "message": reply.text}}
    elif not request.is_anthropic:
        body = _openai(request, reply)
    elif request.body.get("stream"):
        events = _anthropic_events(_anthropic(request, reply))
        return "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
    else:
        body = _anthropic(request, reply)
    return "application/json", json.dumps(body).encode()


def _openai(request, reply):
    calls = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": _json(arguments)}}
        for call_id, name, arguments in _numbered(request, reply)
    ]
    message = {"role": "assistant", "content": reply.text or None, **({"tool_calls": calls} if calls else {})}
    reason = "length" if reply.cut_off else "tool_calls" if calls else "stop"
    body = {"id": "reply", "object": "chat.completion", "created": 1, "model": request.body["model"]}
    if reply.tokens:
        asked, written = reply.tokens
        body["usage"] = {"prompt_tokens": asked, "completion_tokens": written, "total_tokens": asked + written}
    return body | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}


def _anthropic(request, reply):
    content = [{"type": "text", "text": reply.text}] if reply.text else []
    content += [
        {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        for call_id, name, arguments in _numbered(request, reply)
    ]
    return {
        "id": "reply",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": content,
        "stop_reason": "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn",
        "usage": dict(zip(("input_tokens", "output_tokens"), reply.tokens, strict=True)),
    }


def _anthropic_events(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": _json(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _numbered(request, reply):
    return [(f"call_{number}", *pair) for number, pair in enumerate(reply.calls, len(request.results))]


def _json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _text(content):
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    return content if isinstance(content, str) else content.get("text", "")
