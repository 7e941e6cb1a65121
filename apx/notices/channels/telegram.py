"""Telegram, through its Bot API."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from apx.notices.channels import http
from apx.notices.channels.receiver import ReceiveError, Tap, Update
from apx.notices.channels.telegram_updates import GENERAL_TOPIC_ID, addressee, read_update
from apx.notices.channels.transport import Failure, Receipt, SendError
from apx.notices.format.parts import File
from apx.notices.format.rich_text import ChatButton, RichText, Span, split, utf16_length
from apx.spec.channels import Telegram
from apx.system.clock import DAY
from apx.system.http import parse_retry_after
from apx.system.secrets import Redactor
from apx.system.text import one_line

MAX_TEXT_LENGTH = 4096
MAX_ENTITIES = 100
POLL_TIMEOUT = 50
_MAX_TAP_RESPONSE_LENGTH = 200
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
        if part.envelope.buttons:
            payload["reply_markup"] = _keyboard(part.envelope.buttons)
        if part.envelope.is_silent:
            payload["disable_notification"] = True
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
        if section.thread_id not in (None, GENERAL_TOPIC_ID):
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


class TelegramReceiver:
    """Long-polls one bot, for all the channels that use it."""

    retention: float = DAY

    def __init__(self, sections: Mapping[str, Telegram]) -> None:
        self._sections = sections
        self.channels: Sequence[str] = list(sections)
        self._bot = sections[self.channels[0]]
        self._received_up_to: int | None = None
        self._offset: int | None = None
        self._username: str | None = None

    async def receive(self, *, wait: bool) -> list[Update]:
        try:
            updates = await self._poll(POLL_TIMEOUT if wait else 0)
            if self._username is None and any(map(addressee, updates)):
                self._username = (await self._request("getMe", {}))["username"].lower()
        except SendError as error:
            raise _receive_error(error) from None
        # A bot that is an admin of a group also gets the commands meant for other bots.
        return [update for update in updates if addressee(update) in (None, self._username)]

    def confirm(self) -> bool:
        if self._received_up_to is not None:
            self._offset = self._received_up_to + 1
        return self._offset is not None

    async def acknowledge(self, tap: Tap, text: str, buttons: Sequence[ChatButton] | None) -> bool:
        assert isinstance(tap.handle, dict)
        message = tap.handle["message"]
        shown = one_line(text, _MAX_TAP_RESPONSE_LENGTH)
        was_shown = False
        with contextlib.suppress(SendError):
            await self._request("answerCallbackQuery", {"callback_query_id": tap.handle["id"], "text": shown})
            was_shown = True
        if buttons is not None:
            place = {"chat_id": message["chat"]["id"], "message_id": message["message_id"]}
            # A button that stays is harmless, since apx refuses it.
            with contextlib.suppress(SendError):
                await self._request("editMessageReplyMarkup", place | {"reply_markup": _keyboard(buttons)})
        return was_shown

    async def publish_commands(self, commands: Mapping[str, str]) -> None:
        menu = [{"command": name, "description": description} for name, description in commands.items()]
        for section in self._sections.values():
            scope = {"type": "chat", "chat_id": section.chat_id}
            await self._request("setMyCommands", {"commands": menu, "scope": scope})

    async def _poll(self, timeout: float) -> list[Update]:
        payload: dict[str, object] = {"timeout": timeout, "allowed_updates": ["message", "callback_query"]}
        if self._offset:
            payload["offset"] = self._offset
        batch = await self._request("getUpdates", payload, timeout)
        # An offset is used once, and never stored: after a quiet week Telegram may go on from a lower id.
        self._offset = None
        self._received_up_to = batch[-1]["update_id"] if batch else None
        bot_id = self._bot.token.partition(":")[0]
        updates = [read_update(update, bot_id, self._sections) for update in batch]
        return [update for update in updates if update]

    async def _request(self, method: str, payload: dict[str, object], wait: float = 0) -> Any:
        response = await _call(self._bot.api_url, self._bot.token, method, payload, wait=wait)
        _require_ok(response, self._bot.token)
        return response.body.get("result")


def receivers(sections: Mapping[str, Telegram]) -> list[TelegramReceiver]:
    """Return one receiver for each bot, since Telegram lets only one poll at a time."""
    by_bot: dict[tuple[str, str], dict[str, Telegram]] = {}
    for name, section in sections.items():
        by_bot.setdefault((section.api_url, section.token), {})[name] = section
    return [TelegramReceiver(its_sections) for its_sections in by_bot.values()]


async def recent_chats(token: str, api_url: str) -> list[Chat]:
    """Return the chats that wrote to the bot, or added it, in the last day, newest first. Raises SendError."""
    return list(dict.fromkeys(map(_chat, await _recent_events(token, api_url))))


async def recent_writers(token: str, api_url: str, chat_id: str) -> dict[int, str]:
    """Return the name of each user who wrote to the bot in a chat, by id, newest first. Raises SendError."""
    writers: dict[int, str] = {}
    for event in await _recent_events(token, api_url):
        if str(event["chat"]["id"]) == chat_id and "from" in event and not event["from"].get("is_bot"):
            writers.setdefault(event["from"]["id"], event["from"].get("first_name", ""))
    return writers


async def _recent_events(token: str, api_url: str) -> list[dict[str, Any]]:
    response = await _call(api_url, token, "getUpdates", {})
    _require_ok(response, token)
    events = [event for update in reversed(response.body["result"]) for event in update.values()]
    return [event for event in events if isinstance(event, dict) and "chat" in event]


async def _call(
    api_url: str, token: str, method: str, payload: dict[str, object], files: _Files = None, *, wait: float = 0
) -> http.Response:
    return await http.post("Telegram", f"{api_url.rstrip('/')}/bot{token}/{method}", payload, files=files, wait=wait)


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


def _receive_error(error: SendError) -> ReceiveError:
    way_out = "give apx a bot of its own, or take `replies: true` off this channel."
    if "Conflict" not in str(error):
        return ReceiveError(f"{error}.", needs_owner=error.failure == Failure.PERMANENT, retry_after=error.retry_after)
    if "webhook" in str(error).lower():
        reason = f"The bot has a webhook, which gets them instead. Remove it with Telegram's deleteWebhook, {way_out}"
        return ReceiveError(reason, needs_owner=True)
    reason = (
        f"Another program polls this bot, perhaps apx on another machine, and takes some of them. Stop it, {way_out}"
    )
    return ReceiveError(reason, needs_owner=True, comes_and_goes=True)


def _keyboard(buttons: Sequence[ChatButton]) -> dict[str, object]:
    """Give each button that runs something a row of its own, above one row for the rest."""
    rows = [[button] for button in buttons if button.runs_something]
    rows.append([button for button in buttons if not button.runs_something])
    return {"inline_keyboard": [[{"text": key.label, "callback_data": key.data} for key in row] for row in rows if row]}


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
