"""Telegram, through its Bot API."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from apx.notices.channels import http
from apx.notices.channels.transport import Failure, Receipt, SendError
from apx.notices.format.parts import File
from apx.notices.format.rich_text import RichText, Span, split, utf16_length
from apx.spec.channels import Telegram
from apx.system.http import parse_retry_after
from apx.system.secrets import Redactor

MAX_TEXT_LENGTH = 4096
MAX_ENTITIES = 100
# A forum's General topic has this id, but is addressed by leaving the id out.
_GENERAL_TOPIC_ID = 1
_FIXES = {
    "chat not found": "check `chat_id`, and send the bot a message first",
    "thread not found": "check `thread_id`",
    "Unauthorized": "check the token",
    "Not Found": "check the token",
}

_Files = dict[str, File] | None


class Chat(NamedTuple):
    id: int
    name: str
    thread_id: int | None


class TelegramTransport:
    pace = 1.0
    max_file_size = 50_000_000
    caution: str | None = None

    def __init__(self, section: Telegram) -> None:
        self._section = section
        self._chat_id: object = section.chat_id

    def split(self, message: RichText) -> Iterable[RichText]:
        return split(message, MAX_TEXT_LENGTH, MAX_ENTITIES)

    async def send(self, part: RichText) -> Receipt:
        payload: dict[str, object] = {"text": part.text, "link_preview_options": {"is_disabled": True}}
        if part.spans:
            payload["entities"] = [_entity(part.text, span) for span in part.spans]
        response = await self._post("sendMessage", payload)
        if response.status == 400 and part.spans:
            raise SendError(Failure.FORMATTING, "Telegram refused the formatting")
        return self._receipt(response)

    async def send_file(self, file: File) -> Receipt:
        # A file follows a message, which has rung already.
        response = await self._post("sendDocument", {"disable_notification": True}, {"document": file})
        return self._receipt(response)

    async def _post(self, method: str, payload: dict[str, object], files: _Files = None) -> http.Response:
        """Call a method for the channel's chat, following the chat if it has a new id."""
        section = self._section
        if section.thread_id not in (None, _GENERAL_TOPIC_ID):
            payload = payload | {"message_thread_id": section.thread_id}
        response = await _call(section.api_url, section.token, method, payload | {"chat_id": self._chat_id}, files)
        new_chat_id = _parameters(response).get("migrate_to_chat_id")
        if not new_chat_id:
            return response
        self._chat_id = new_chat_id
        self.caution = f"This group has a new id, which apx follows. Set `chat_id: {new_chat_id}`."
        return await _call(section.api_url, section.token, method, payload | {"chat_id": new_chat_id}, files)

    def _receipt(self, response: http.Response) -> Receipt:
        _require_ok(response, self._section.token)
        message = response.body.get("result")
        if isinstance(message, dict) and "message_id" in message:
            return Receipt(str(message["message_id"]))
        return Receipt()


transport = TelegramTransport


async def recent_chats(token: str, api_url: str) -> list[Chat]:
    """Return the chats that wrote to the bot, or added it, in the last day, newest first. Raises SendError."""
    response = await _call(api_url, token, "getUpdates", {})
    _require_ok(response, token)
    chats = []
    for update in reversed(response.body["result"]):
        for event in update.values():
            if isinstance(event, dict) and "chat" in event:
                chats.append(_chat(event))
    return list(dict.fromkeys(chats))


async def _call(
    api_url: str, token: str, method: str, payload: dict[str, object], files: _Files = None
) -> http.Response:
    return await http.post("Telegram", f"{api_url.rstrip('/')}/bot{token}/{method}", payload, files=files)


def _require_ok(response: http.Response, token: str) -> None:
    if response.body.get("ok"):
        return
    detail = Redactor([token])(str(response.body.get("description", "no explanation")))
    for phrase, fix in _FIXES.items():
        if phrase in detail:
            detail += f"; {fix}"
            break
    wait = parse_retry_after(_parameters(response).get("retry_after")) or response.retry_after
    raise SendError(Failure.from_status(response.status), f"Telegram answered {response.status}: {detail}", wait)


def _parameters(response: http.Response) -> dict[str, Any]:
    return response.body.get("parameters") or {}


def _entity(text: str, span: Span) -> dict[str, object]:
    place = {"offset": utf16_length(text[: span.start]), "length": utf16_length(text[span.start : span.end])}
    if span.url:
        return {"type": "text_link", "url": span.url, **place}
    return {"type": span.style, **place}


def _chat(event: dict[str, Any]) -> Chat:
    chat = event["chat"]
    name = chat.get("title")
    if not name:
        name = " ".join(filter(None, (chat.get("first_name"), chat.get("last_name"))))
    thread_id = None
    if event.get("is_topic_message"):
        thread_id = event.get("message_thread_id")
    return Chat(chat["id"], name, thread_id)
