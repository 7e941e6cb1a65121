"""The Telegram channel: its transport, and a receiver for each of its bots."""

from collections.abc import Iterable, Mapping

from apx.notices.channels import http
from apx.notices.channels.telegram_api import Files, call_method, keyboard, parameters_of, require_ok
from apx.notices.channels.telegram_receiver import TelegramReceiver
from apx.notices.channels.telegram_updates import GENERAL_TOPIC_ID
from apx.notices.channels.transport import Failure, Receipt, SendError
from apx.notices.format.parts import File
from apx.notices.format.rich_text import RichText, Span, split, utf16_length
from apx.spec.channels import Telegram

MAX_TEXT_LENGTH = 4096
MAX_ENTITIES = 100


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
            payload["reply_markup"] = keyboard(part.envelope.buttons)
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

    async def check(self) -> None:
        section = self._section
        require_ok(await call_method(section.api_url, section.token, "getMe", {}), section.token)

    async def _post(self, method: str, payload: dict[str, object], files: Files = None) -> http.Response:
        """Call a method for the channel's chat, following the chat if it has a new id."""
        section = self._section
        if section.thread_id not in (None, GENERAL_TOPIC_ID):
            payload = payload | {"message_thread_id": section.thread_id}
        response = await call_method(
            section.api_url, section.token, method, payload | {"chat_id": self._chat_id}, files
        )
        new_chat_id = parameters_of(response).get("migrate_to_chat_id")
        if not new_chat_id:
            return response
        self._chat_id = new_chat_id
        self.caution = f"This group has a new id, which apx follows. Set `chat_id: {new_chat_id}`."
        return await call_method(section.api_url, section.token, method, payload | {"chat_id": new_chat_id}, files)

    def _receipt(self, response: http.Response) -> Receipt:
        require_ok(response, self._section.token)
        message = response.body.get("result")
        if isinstance(message, dict) and "message_id" in message:
            return Receipt(str(message["message_id"]))
        return Receipt()


transport = TelegramTransport


def receivers(sections: Mapping[str, Telegram]) -> list[TelegramReceiver]:
    """Return one receiver for each bot, since Telegram lets only one poll at a time."""
    by_bot: dict[tuple[str, str], dict[str, Telegram]] = {}
    for name, section in sections.items():
        by_bot.setdefault((section.api_url, section.token), {})[name] = section
    return [TelegramReceiver(its_sections) for its_sections in by_bot.values()]


def _entity(text: str, span: Span) -> dict[str, object]:
    place = {"offset": utf16_length(text[: span.start]), "length": utf16_length(text[span.start : span.end])}
    if span.url:
        return {"type": "text_link", "url": span.url, **place}
    return {"type": span.style, **place}
