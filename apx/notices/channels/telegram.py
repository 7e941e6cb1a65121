"""Telegram, through its Bot API."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from apx.notices.channels import web
from apx.notices.channels.transport import SendError, Trouble
from apx.notices.formatted import Formatted, Span, split, units
from apx.spec.channels import Telegram
from apx.system.secrets import Mask

LONGEST = 4096
MOST_ENTITIES = 100
# A forum's General topic has this id, but is addressed by leaving the id out.
_GENERAL = 1
_FIXES = {
    "chat not found": "check `chat_id`, and send the bot a message first",
    "thread not found": "check `thread_id`",
    "Unauthorized": "check the token",
    "Not Found": "check the token",
}


class Chat(NamedTuple):
    id: int
    name: str
    thread_id: int | None


class Bot:
    pace = 1.0
    caution: str | None = None

    def __init__(self, section: Telegram) -> None:
        self._section = section
        self._chat_id: object = section.chat_id

    def split(self, message: Formatted) -> Iterable[Formatted]:
        return split(message, LONGEST, MOST_ENTITIES)

    async def send(self, part: Formatted) -> None:
        answer = await self._post(part)
        if moved := _parameters(answer).get("migrate_to_chat_id"):
            self._chat_id, self.caution = moved, f"This group has a new id, which apx follows. Set `chat_id: {moved}`."
            answer = await self._post(part)
        if answer.status == 400 and part.spans:
            raise SendError(Trouble.FORMATTING, "Telegram refused the formatting")
        _require_ok(answer, self._section.token)

    async def _post(self, part: Formatted) -> web.Answer:
        payload = {"chat_id": self._chat_id, "text": part.text, "link_preview_options": {"is_disabled": True}}
        if part.spans:
            payload["entities"] = [_entity(part.text, span) for span in part.spans]
        if self._section.thread_id not in (None, _GENERAL):
            payload["message_thread_id"] = self._section.thread_id
        return await _call(self._section.api_url, self._section.token, "sendMessage", payload)


transport = Bot


async def recent_chats(token: str, api_url: str) -> list[Chat]:
    """The chats that wrote to the bot, or added it, in the last day: newest first. Raises SendError."""
    answer = await _call(api_url, token, "getUpdates", {})
    _require_ok(answer, token)
    events = (event for update in reversed(answer.body["result"]) for event in update.values())
    return list(dict.fromkeys(_chat(event) for event in events if isinstance(event, dict) and "chat" in event))


async def _call(api_url: str, token: str, method: str, payload: object) -> web.Answer:
    return await web.post("Telegram", f"{api_url.rstrip('/')}/bot{token}/{method}", payload)


def _require_ok(answer: web.Answer, token: str) -> None:
    if answer.body.get("ok"):
        return
    said = Mask([token])(str(answer.body.get("description", "no explanation")))
    fix = next((f"; {fix}" for words, fix in _FIXES.items() if words in said), "")
    wait = web.seconds(_parameters(answer).get("retry_after")) or answer.retry_after
    raise SendError(Trouble.of_status(answer.status), f"Telegram answered {answer.status}: {said}{fix}", wait)


def _parameters(answer: web.Answer) -> dict[str, Any]:
    return answer.body.get("parameters") or {}


def _entity(text: str, span: Span) -> dict[str, object]:
    place = {"offset": units(text[: span.start]), "length": units(text[span.start : span.end])}
    return {"type": "text_link", "url": span.url, **place} if span.url else {"type": span.style, **place}


def _chat(event: dict[str, Any]) -> Chat:
    chat = event["chat"]
    name = chat.get("title") or " ".join(filter(None, (chat.get("first_name"), chat.get("last_name"))))
    return Chat(chat["id"], name, event.get("message_thread_id") if event.get("is_topic_message") else None)
