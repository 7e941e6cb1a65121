"""Finding who has written to a Telegram bot, so that the owner need not look up any id."""

from typing import Any, NamedTuple

from apx.notices.channels.telegram_api import call_method, require_ok


class Chat(NamedTuple):
    id: int
    name: str
    thread_id: int | None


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
    response = await call_method(api_url, token, "getUpdates", {})
    require_ok(response, token)
    events = [event for update in reversed(response.body["result"]) for event in update.values()]
    return [event for event in events if isinstance(event, dict) and "chat" in event]


def _chat(event: dict[str, Any]) -> Chat:
    chat = event["chat"]
    name = chat.get("title")
    if not name:
        name = " ".join(filter(None, (chat.get("first_name"), chat.get("last_name"))))
    thread_id = None
    if event.get("is_topic_message"):
        thread_id = event.get("message_thread_id")
    return Chat(chat["id"], name, thread_id)
