"""Asking where notices should go."""

import asyncio

from apx.notices.channels.telegram import Chat, recent_chats
from apx.notices.channels.transport import SendError
from apx.notices.checkup import send_test
from apx.spec.channels import TELEGRAM_API, Telegram
from apx.upkeep.setup.dialogue import Dialogue, insist, try_and_save
from apx.upkeep.setup.entries import Credential, Entry, channel_entry, usual_channel
from apx.workspace import Workspace


class ChannelQuestions:
    def __init__(self, workspace: Workspace, talk: Dialogue, api_url: str | None) -> None:
        self._workspace, self._talk, self._api_url = workspace, talk, api_url

    def ask(self) -> None:
        talk, config = self._talk, self._workspace.config
        talk.heading("Channel")
        if name := config.default_channel:
            talk.tell(f"Notices go to `{name}` ({config.channels[name].type}).")
            if not talk.confirm("Change that?", default=False):
                if talk.confirm("Send it a test message?", default=False):
                    insist(talk, lambda: self._test(name))
                return
        insist(talk, self._attempt)

    def _test(self, name: str) -> None:
        caution = asyncio.run(send_test(self._workspace, name))
        self._talk.tell("Sent.")
        if caution:
            self._talk.warn(caution)

    def _attempt(self) -> None:
        menu = {
            "Telegram": self._telegram,
            "Email, ntfy, Slack, Discord and others, with an Apprise URL": self._apprise,
            "WhatsApp, with a Cloud API account": self._whatsapp,
            "None for now: read them with `apx inbox`": None,
        }
        if questions := list(menu.values())[self._talk.choose("Where should notices go?", list(menu))]:
            try_and_save(self._workspace, questions(), self._talk)

    def _telegram(self) -> Entry:
        config = self._workspace.config
        usual = usual_channel(config, "telegram")
        api_url = self._api_url or (usual.api_url if isinstance(usual, Telegram) else TELEGRAM_API)
        token = self._bot_token(usual.token if isinstance(usual, Telegram) else None)
        chat_id, thread_id = self._chat(token, self._workspace.secrets.resolve(api_url))
        keys = {"chat_id": chat_id, "thread_id": thread_id, "api_url": None if api_url == TELEGRAM_API else api_url}
        return channel_entry(config, "telegram", keys, Credential("token", "telegram", token))

    def _bot_token(self, stored: str | None) -> str:
        if stored and self._talk.confirm("Keep the same bot?"):
            return self._workspace.secrets.resolve(stored).strip()
        self._talk.tell("In Telegram, send /newbot to @BotFather. It answers with a token.")
        return self._talk.ask("The bot's token (hidden)", hidden=True)

    def _chat(self, token: str, api_url: str) -> tuple[int | str, int | None]:
        """Anyone can write to a bot, so the owner always says which chat is theirs."""
        talk, question = self._talk, "Send your bot a message, then press Enter (or type a chat id)"
        while (chats := _chats_of(token, api_url)) is not None:
            if chats:
                choice = talk.choose("Which chat is yours?", [*map(_described, chats), "None of these"])
                if choice < len(chats):
                    return chats[choice].id, chats[choice].thread_id
            if typed := talk.ask(question, ""):
                return typed, None
            question = "No message from you yet. Send one, then press Enter (or type a chat id)"
        talk.warn("Another program reads this bot's messages, so apx cannot look for your chat.")
        return talk.ask("Your chat id"), None

    def _apprise(self) -> Entry:
        self._talk.tell(
            "Such as ntfys://ntfy.sh/TOPIC or mailto://USER:PASSWORD@gmail.com. Apprise's manual has them all."
        )
        url = self._talk.ask("The URL (hidden)", hidden=True)
        return channel_entry(self._workspace.config, "apprise", {}, Credential("url", "apprise", url))

    def _whatsapp(self) -> Entry:
        talk = self._talk
        token = talk.ask("The access token (hidden)", hidden=True)
        keys = {
            "phone_id": talk.ask("The id of the sending number"),
            "to": talk.ask("Your number, with its country code"),
            "template": talk.ask("An approved template with one placeholder, if you have one", "") or None,
        }
        if keys["template"]:
            keys["language"] = talk.ask("The template's language", "en")
        if self._api_url:
            keys["api_url"] = self._api_url
        return channel_entry(self._workspace.config, "whatsapp", keys, Credential("token", "whatsapp", token))


def _chats_of(token: str, api_url: str) -> list[Chat] | None:
    """None if a webhook or another program has the bot's messages to itself."""
    try:
        return asyncio.run(recent_chats(token, api_url))
    except SendError as error:
        if "Conflict" in str(error):
            return None
        raise


def _described(chat: Chat) -> str:
    return f"{chat.name} (chat {chat.id}{f', topic {chat.thread_id}' if chat.thread_id else ''})"
