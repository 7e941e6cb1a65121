"""Telegram, WhatsApp and a mail server on loopback. The first two keep to the services' documented limits and errors.

with TelegramServer() as telegram:
    apx.configure(channels={"phone": telegram.config()}, budget="off")
    telegram.script(telegram.refusal(429, "Too Many Requests", retry_after=60), HANG)
    ...
    assert telegram.texts == ["Order flour."]

A script serves the next requests in order; None in it, or its end, is the usual behaviour.
"""

import asyncio
import email
import email.policy
import json
import re
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from aiosmtpd.smtp import SMTP

from tests.support.loopback import LoopbackServer

HANG = "take the message, and never answer"
HANG_UP = "take the message, and close the connection"
_ENTITY_TYPES = {"bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "blockquote", "text_link"}


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


def unused_port():
    """A loopback socket that refuses connections, and keeps its port from anyone else until it is closed."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


class _Service(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.requests = []
        self.messages = []
        """The bodies of the requests that were delivered."""
        self.outage = None
        """A status and a body with which to answer everything."""
        self._script = []

    def script(self, *replies):
        self._script += replies

    def reply_to(self, path, headers, body):
        self.requests.append(body)
        scripted = self._script.pop(0) if self._script else self.outage
        if isinstance(scripted, tuple):
            return scripted
        reply = self.usual_reply(path, headers, body)
        if scripted == HANG:
            self.closing.wait()
        return None if scripted else reply


class TelegramServer(_Service):
    TOKEN = "123456:AAH-loopback-bot-token"

    def __init__(self, chat_id="1234", *, least_gap=0):
        """With `least_gap`, a message that comes sooner after the last gets a 429."""
        super().__init__()
        self.chat_id = chat_id
        self.former_chat_id = None
        self.updates = []
        self.files = []
        """The name and the content of each document."""
        self._least_gap = least_gap
        self._last = float("-inf")

    def config(self, **keys):
        """An entry for `channels` in config.yaml."""
        return {"type": "telegram", "token": self.TOKEN, "chat_id": self.chat_id, "api_url": self.url, **keys}

    @property
    def texts(self):
        return [message["text"] for message in self.messages]

    @staticmethod
    def refusal(status, description, **parameters):
        body = {"ok": False, "error_code": status, "description": description}
        return status, body | ({"parameters": parameters} if parameters else {})

    def usual_reply(self, path, headers, body):
        token, _, method = path.removeprefix("/bot").partition("/")
        if token != self.TOKEN:
            return self.refusal(401, "Unauthorized")
        if method == "getMe":
            return 200, {"ok": True, "result": {"id": 123456, "is_bot": True, "first_name": "apx"}}
        if method == "getUpdates":
            return 200, {"ok": True, "result": self.updates}
        if str(body["chat_id"]) == self.former_chat_id:
            return self.refusal(400, "Bad Request: group chat was upgraded", migrate_to_chat_id=int(self.chat_id))
        if method == "sendDocument" and str(body["chat_id"]) == self.chat_id:
            self.files.append(body["document"])
            return 200, {"ok": True, "result": {"message_id": len(self.messages) + len(self.files)}}
        if fault := self._fault_in(body):
            return self.refusal(400, f"Bad Request: {fault}")
        if time.monotonic() - self._last < self._least_gap:
            return self.refusal(429, "Too Many Requests: retry after 30", retry_after=30)
        self._last = time.monotonic()
        self.messages.append(body | {"entities": body.get("entities", [])[:100]})
        return 200, {"ok": True, "result": {"message_id": len(self.messages) + len(self.files)}}

    def _fault_in(self, body):
        if str(body["chat_id"]) != self.chat_id:
            return "chat not found"
        if body.get("message_thread_id") == 1:
            return "message thread not found"
        if not body["text"].strip():
            return "message text is empty"
        if utf16(body["text"]) > 4096:
            return "message is too long"
        for entity in body.get("entities", []):
            if entity["type"] not in _ENTITY_TYPES or entity["offset"] + entity["length"] > utf16(body["text"]):
                return "can't parse entities"
            if entity["type"] == "text_link" and not urlsplit(entity["url"]).hostname:
                return "entity URL is invalid: URL host is empty"
        return None


class WhatsAppServer(_Service):
    TOKEN = "EAAG-loopback-access-token"
    TEMPLATE = "apx_notice", "Here is the update that you asked apx for: {} (end of update)"

    def config(self, **keys):
        return {"type": "whatsapp", "token": self.TOKEN, "phone_id": "10", "to": "+54911", "api_url": self.url, **keys}

    @property
    def texts(self):
        """Free texts, and templates' parameters."""
        return [_words_of(message) for message in self.messages]

    @staticmethod
    def refusal(code, message, status=400):
        return status, {"error": {"code": code, "message": message, "type": "OAuthException", "fbtrace_id": "A1"}}

    def usual_reply(self, path, headers, body):
        if headers["authorization"] != f"Bearer {self.TOKEN}":
            return self.refusal(190, f"Malformed access token {headers['authorization'][7:]}", 401)
        if body is None:
            return 200, {"id": path.removeprefix("/")}
        words = _words_of(body)
        if path != "/10/messages" or body["messaging_product"] != "whatsapp" or not 0 < len(words) <= 4096:
            return self.refusal(100, "Invalid parameter")
        if body["type"] == "template":
            if body["template"]["name"] != self.TEMPLATE[0]:
                return self.refusal(132001, "Template name does not exist in the translation", 404)
            if re.search(r"[\n\t]| {5}", words):
                return self.refusal(132018, "Param text cannot have new-line/tab characters or more than 4 spaces")
            if len(self.TEMPLATE[1].format(words)) > 1024:
                return self.refusal(132005, "Translated text too long")
        self.messages.append(body)
        return 200, {"messaging_product": "whatsapp", "messages": [{"id": f"wamid.{len(self.messages)}"}]}


def _words_of(body):
    return (
        body["text"]["body"] if body["type"] == "text" else body["template"]["components"][0]["parameters"][0]["text"]
    )


def _parse_body(content_type, content):
    """JSON, or a multipart form in which each file is a name and its bytes."""
    if not content_type.startswith("multipart/"):
        return json.loads(content)
    form = email.message_from_bytes(
        f"content-type: {content_type}\r\n\r\n".encode() + content, policy=email.policy.HTTP
    )
    fields = {}
    for part in form.iter_parts():
        value, name = part.get_payload(decode=True), part.get_filename()
        fields[part.get_param("name", header="content-disposition")] = (name, value) if name else value.decode()
    return fields


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = _parse_body(self.headers["content-type"], self.rfile.read(int(self.headers["content-length"])))
        self._reply(body)

    def do_GET(self):
        self._reply(None)

    def _reply(self, body):
        if reply := self.server.reply_to(self.path, self.headers, body):
            status, content = reply
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class MailServer:
    """A real SMTP server. Its script holds answers to DATA, like `451 Try later`, or HANG_UP."""

    def __init__(self):
        self.mails = []
        self._script = []
        self._loop = asyncio.new_event_loop()
        listening = self._loop.create_server(lambda: SMTP(self, hostname="localhost", loop=self._loop), "127.0.0.1", 0)
        self._server = self._loop.run_until_complete(listening)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._server.close()
        self._loop.close()

    def config(self):
        port = self._server.sockets[0].getsockname()[1]
        url = f"mailto://127.0.0.1:{port}?smtp=127.0.0.1&mode=insecure&from=apx@example.com&to=owner@example.com"
        return {"type": "apprise", "url": url}

    def script(self, *replies):
        self._script += replies

    @property
    def texts(self):
        return [mail.get_body(("plain",)).get_content() for mail in self.mails]

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        reply = self._script.pop(0) if self._script else None
        if reply in (None, HANG_UP):
            self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        if reply == HANG_UP:
            server.transport.abort()
        return reply or "250 OK"
