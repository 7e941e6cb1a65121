"""Hearing the owner on Telegram, by long polling."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from apx.notices.channels.receiver import ReceiveError, Tap, Update
from apx.notices.channels.telegram_api import call_method, keyboard, require_ok
from apx.notices.channels.telegram_updates import addressee, read_update
from apx.notices.channels.transport import Failure, SendError
from apx.notices.format.rich_text import ChatButton
from apx.spec.channels import Telegram
from apx.system.clock import DAY
from apx.system.text import one_line

POLL_TIMEOUT = 50
_MAX_TAP_RESPONSE_LENGTH = 200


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
                await self._request("editMessageReplyMarkup", place | {"reply_markup": keyboard(buttons)})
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
        response = await call_method(self._bot.api_url, self._bot.token, method, payload, wait=wait)
        require_ok(response, self._bot.token)
        return response.body.get("result")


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
