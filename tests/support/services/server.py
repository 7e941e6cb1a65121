import json
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from tests.support.loopback import self_signed_context
from tests.support.models import ModelServer
from tests.support.services import anthropic, chat, gemini, responses
from tests.support.services.chatgpt import ChatGptAccounts
from tests.support.services.refusals import RefusalError

KEY = "sk-the-right-key"
AZURE = "acme.openai.azure.com"
GATEWAY = "gateway.example"
HOSTS = [
    *("api.openai.com", "auth.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com"),
    *("openrouter.ai", "api.deepseek.com", "api.groq.com", "api.mistral.ai", "api.x.ai", AZURE),
    *("api.together.xyz", GATEWAY),
]


@dataclass
class ServiceRequest:
    host: str
    path: str
    query: dict
    headers: dict
    raw: bytes
    prompt: str = ""
    results: list = field(default_factory=list)
    is_anthropic: bool = False

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def key(self):
        headers = self.headers
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        return headers.get("x-api-key") or headers.get("x-goog-api-key") or headers.get("api-key") or bearer


class Services(ModelServer):
    def __init__(self, folder):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.tls = self_signed_context(HOSTS, folder / "services.pem")
        self.env = {"HTTPS_PROXY": self.url.removesuffix("/v1"), "SSL_CERT_FILE": str(folder / "services.pem")}
        self.reset()

    def reset(self):
        self.requests.clear()
        self.script("SKIP")
        self.accounts = ChatGptAccounts()
        self.cache = anthropic.PromptCache()
        self.ollama_context = 4096
        self.ollama_stays_loaded = True

    def answer(self, request):
        """Return the body of a 200, as bytes or as a value for JSON."""
        route = request.host + request.path
        if route == "auth.openai.com/api/accounts/oauth/token":
            return self.accounts.grant(dict(parse_qsl(request.raw.decode())))
        if route == "ollama/api/ps":
            model = {"name": "qwen3:latest", "context_length": self.ollama_context}
            return {"models": [model] if self.ollama_stays_loaded else []}
        if route == "api.openai.com/v1/responses" and not request.key.startswith("sk-"):
            self.accounts.check(request)
        elif request.host != "ollama" and request.key != KEY:
            raise RefusalError(401, "Incorrect API key provided.")
        if route in ("api.openai.com/v1/responses", f"{AZURE}/openai/v1/responses"):
            return responses.answer(self, request)
        if route in ("api.anthropic.com/v1/messages", f"{GATEWAY}/v1/messages"):
            return anthropic.answer(self, request)
        if gemini.ROUTE.fullmatch(route):
            return gemini.answer(self, request)
        if chat.serves(request):
            return chat.answer(self, request)
        raise RefusalError(404, f"Unknown request URL: {route}")

    def reply_to(self, request):
        reply = super().reply_to(request)
        if reply.status != 200 or reply.raw:
            raise RefusalError(reply.status, reply.text, reply.raw, reply.headers)
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    host = "ollama"

    def do_CONNECT(self):
        self.host = self.path.partition(":")[0]
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.request, server_side=True) as self.request:
            self.setup()
            self.handle()

    def do_POST(self):
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.rfile.read(int(headers.get("content-length", 0)))
        request = ServiceRequest(self.host, url.path, dict(parse_qsl(url.query)), headers, raw)
        try:
            status, body, extra = 200, self.server.answer(request), {}
        except RefusalError as refusal:
            status, body, extra = refusal.status, refusal.body, refusal.headers
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
        kind = "text/event-stream" if body.startswith(b"event:") else "application/json"
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(body), **extra}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass
