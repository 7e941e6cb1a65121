"""The setup questions about where notices should go."""

import asyncio
import contextlib

from apx.notices.channel_status import send_test
from apx.notices.channels.telegram_chats import Chat, recent_chats, recent_writers
from apx.notices.channels.transport import SendError
from apx.setup.config_edits import ConfigEntry, Credential, channel_entry, default_channel_of_type, save
from apx.setup.prompts import Prompter, check_and_save, confirm_arrival, retry_until_ok
from apx.spec.channels import TELEGRAM_API, Telegram
from apx.workspace import Workspace

_REPLIES_QUESTION = "Answer notices from Telegram? Any other program that uses this bot will stop getting its messages."


class ChannelQuestions:
    def __init__(self, workspace: Workspace, prompter: Prompter, api_url: str | None) -> None:
        self._workspace = workspace
        self._prompter = prompter
        self._api_url = api_url

    def ask(self) -> None:
        prompter = self._prompter
        config = self._workspace.config
        prompter.heading("Channel")
        name = config.default_channel
        if name:
            prompter.tell(f"Notices go to `{name}` ({config.channels[name].type}).")
            if not prompter.confirm("Change that?", default=False):
                if prompter.confirm("Send it a test message?", default=False):
                    retry_until_ok(prompter, lambda: self._send_test(name))
                retry_until_ok(prompter, lambda: self._offer_replies(name))
                return
        retry_until_ok(prompter, self._attempt)

    def _send_test(self, name: str) -> None:
        warning = asyncio.run(send_test(self._workspace, name))
        self._prompter.tell("Sent.")
        confirm_arrival(self._workspace.config.channels[name].type, warning, self._prompter)
        if warning:
            self._prompter.warn(warning)

    def _offer_replies(self, name: str) -> None:
        section, resolve = self._workspace.config.channels[name], self._workspace.secrets.resolve
        if not isinstance(section, Telegram) or section.replies:
            return
        if self._prompter.confirm(_REPLIES_QUESTION, default=False):
            keys = self._reply_keys(resolve(section.token).strip(), resolve(section.api_url), resolve(section.chat_id))
            save(self._workspace, channel_entry(self._workspace.config, "telegram", keys))

    def _reply_keys(self, token: str, api_url: str, chat_id: str) -> dict[str, object]:
        """Return the keys that turn replies on. In a group, the owner says which member they are."""
        if not chat_id.startswith("-"):
            return {"replies": True}
        writers: dict[int, str] = {}
        with contextlib.suppress(SendError):
            writers = asyncio.run(recent_writers(token, api_url, chat_id))
        if writers:
            options = [f"{name} (user {user_id})" for user_id, name in writers.items()]
            choice = self._prompter.choose(
                "Only you will be heard in the group. Who are you?", [*options, "None of these"]
            )
            if choice < len(writers):
                return {"replies": True, "owners": [list(writers)[choice]]}
        return {"replies": True, "owners": self._prompter.ask("Only you will be heard in the group. Your user id")}

    def _attempt(self) -> None:
        menu = {
            "Telegram": self._ask_telegram,
            "Email, ntfy, Slack, Discord and others, with an Apprise URL": self._ask_apprise,
            "WhatsApp, with a Cloud API account": self._ask_whatsapp,
            "None for now: read them with `apx inbox`": None,
        }
        choice = self._prompter.choose("Where should notices go?", list(menu))
        ask_for_entry = list(menu.values())[choice]
        if ask_for_entry is not None:
            check_and_save(self._workspace, ask_for_entry(), self._prompter)

    def _ask_telegram(self) -> ConfigEntry:
        config = self._workspace.config
        current = default_channel_of_type(config, "telegram")
        stored_url = TELEGRAM_API
        stored_token = None
        if isinstance(current, Telegram):
            stored_url = current.api_url
            stored_token = current.token
        api_url = self._api_url or stored_url
        token = self._ask_bot_token(stored_token)
        resolved_url = self._workspace.secrets.resolve(api_url)
        chat_id, thread_id, is_shared = self._ask_chat(token, resolved_url)
        keys: dict[str, object] = {"replies": None}
        was_on = isinstance(current, Telegram) and current.replies
        if self._prompter.confirm(_REPLIES_QUESTION, default=was_on or not is_shared):
            keys = self._reply_keys(token, resolved_url, str(chat_id))
        keys |= {"chat_id": chat_id, "thread_id": thread_id, "api_url": None if api_url == TELEGRAM_API else api_url}
        return channel_entry(config, "telegram", keys, Credential("token", "telegram", token))

    def _ask_bot_token(self, stored: str | None) -> str:
        if stored and self._prompter.confirm("Keep the same bot?"):
            return self._workspace.secrets.resolve(stored).strip()
        self._prompter.tell("In Telegram, send /newbot to @BotFather. It answers with a token.")
        return self._prompter.ask("The bot's token (hidden)", hidden=True)

    def _ask_chat(self, token: str, api_url: str) -> tuple[int | str, int | None, bool]:
        """Return the chat's id, its thread id, and whether another program reads the bot.

        Anyone can write to a bot, so the owner always picks the chat.
        """
        prompter = self._prompter
        question = "Send your bot a message, then press Enter (or type a chat id)"
        while True:
            chats = _fetch_chats(token, api_url)
            if chats is None:
                break
            if chats:
                choice = prompter.choose("Which chat is yours?", [*map(_describe_chat, chats), "None of these"])
                if choice < len(chats):
                    return chats[choice].id, chats[choice].thread_id, False
            chat_id = prompter.ask(question, "")
            if chat_id:
                return chat_id, None, False
            question = "No message from you yet. Send one, then press Enter (or type a chat id)"
        prompter.warn("Another program reads this bot's messages, so apx cannot look for your chat.")
        return prompter.ask("Your chat id"), None, True

    def _ask_apprise(self) -> ConfigEntry:
        self._prompter.tell(
            "Such as ntfys://ntfy.sh/TOPIC or mailto://USER:PASSWORD@gmail.com. Apprise's manual has them all."
        )
        url = self._prompter.ask("The URL (hidden)", hidden=True)
        return channel_entry(self._workspace.config, "apprise", {}, Credential("url", "apprise", url))

    def _ask_whatsapp(self) -> ConfigEntry:
        prompter = self._prompter
        prompter.tell("You need an approved template: without one, WhatsApp drops most messages. See docs/channels.md.")
        token = prompter.ask("The access token (hidden)", hidden=True)
        keys = {
            "phone_id": prompter.ask("The id of the sending number"),
            "to": prompter.ask("Your number, with its country code"),
            "template": prompter.ask("An approved template with one placeholder"),
            "language": prompter.ask("The template's language", "en"),
        }
        if self._api_url:
            keys["api_url"] = self._api_url
        return channel_entry(self._workspace.config, "whatsapp", keys, Credential("token", "whatsapp", token))


def _fetch_chats(token: str, api_url: str) -> list[Chat] | None:
    """Return the bot's recent chats, or None if a webhook or another program consumes its messages."""
    try:
        return asyncio.run(recent_chats(token, api_url))
    except SendError as error:
        if "Conflict" in str(error):
            return None
        raise


def _describe_chat(chat: Chat) -> str:
    if chat.thread_id:
        return f"{chat.name} (chat {chat.id}, topic {chat.thread_id})"
    return f"{chat.name} (chat {chat.id})"
