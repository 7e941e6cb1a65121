"""Pure functions that read Telegram's updates, and drop those that are not from the owner."""

import re
from collections.abc import Mapping
from typing import Any

from apx.notices.channels.receiver import Message, Tap, Update
from apx.spec.channels import Telegram

# A forum's General topic has this id, but is addressed by leaving the id out.
GENERAL_TOPIC_ID = 1
_ADDRESSED_COMMAND = re.compile(r"/\w+@(\w+)")
_QUOTE_ENTITIES = ("blockquote", "expandable_blockquote")
_UNREADABLE = {
    "photo": "a photo",
    "voice": "a voice note",
    "video_note": "a video",
    "video": "a video",
    "audio": "a recording",
    "sticker": "a sticker",
    "document": "a file",
    "location": "a location",
    "contact": "a contact",
    "poll": "a poll",
}


def read_update(update: Mapping[str, Any], bot_id: str, sections: Mapping[str, Telegram]) -> Update | None:
    """Return what the owner did, or None for anything else. `sections` are the channels that use this bot."""
    update_id = f"telegram:{bot_id}:{update['update_id']}"
    query = update.get("callback_query")
    message = (query or update).get("message")
    if not message:
        return None
    if "migrate_to_chat_id" in message:
        return _read_migration(update_id, message, sections)
    channel = _channel_for(message, (query or message).get("from", {}), sections)
    if channel is None:
        return None
    if query:
        return Tap(update_id, channel, str(query.get("data", "")), query, str(message.get("message_id", "")))
    return _read_message(update_id, channel, message, bot_id)


def addressee(update: Update) -> str | None:
    """Return the bot that a command names, as `/pause@shop_bot` does, in lower case."""
    if not isinstance(update, Message):
        return None
    match = _ADDRESSED_COMMAND.match(update.text)
    return match[1].lower() if match else None


def _channel_for(message: Mapping[str, Any], sender: Mapping[str, Any], sections: Mapping[str, Telegram]) -> str | None:
    """Return the channel whose chat this is, if the sender is its owner. A topic's own channel comes first."""
    topic = message.get("message_thread_id") if message.get("is_topic_message") else GENERAL_TOPIC_ID
    # Of a tapped message that the bot can no longer read, Telegram gives the chat, the date 0, and no topic.
    is_inaccessible = message.get("date") == 0
    for name, section in sorted(sections.items(), key=lambda item: item[1].thread_id is None):
        is_its_chat = str(message["chat"]["id"]) == section.chat_id
        is_its_topic = is_inaccessible or section.thread_id in (None, topic)
        # A private chat has the id of its user, and a group has no user's.
        owners = [str(owner) for owner in section.owners] or [section.chat_id]
        if is_its_chat and is_its_topic and str(sender.get("id")) in owners:
            return name
    return None


def _read_migration(update_id: str, message: Mapping[str, Any], sections: Mapping[str, Telegram]) -> Message | None:
    """Read the news that a group has a new id, as it does when anyone makes it a supergroup or turns on topics."""
    for name, section in sections.items():
        if str(message["chat"]["id"]) == section.chat_id:
            problem = (
                "This group has a new id, so apx cannot hear replies or taps here "
                f"until you set `chat_id: {message['migrate_to_chat_id']}` on the channel `{name}`."
            )
            return Message(update_id, name, float(message["date"]), "", problem=problem)
    return None


def _read_message(update_id: str, channel: str, message: Mapping[str, Any], bot_id: str) -> Message | None:
    sent = float(message["date"])
    if "text" not in message:
        kinds = [words for key, words in _UNREADABLE.items() if key in message]
        # Anything else is the chat's own news, such as a pinned message or a new member.
        return Message(update_id, channel, sent, "", unreadable=kinds[0]) if kinds else None
    if "forward_origin" in message or "forward_date" in message or "via_bot" in message:
        text, quotes = "", [message["text"]]
    else:
        text, quotes = _split_quotes(message["text"], message.get("entities", ()))
    if "quote" in message:
        quotes.append(message["quote"]["text"])
    earlier = message.get("reply_to_message", {})
    earlier_text = earlier.get("text") or earlier.get("caption", "")
    # In a forum, a message that answers nothing is a reply to the making of its topic.
    if str(earlier.get("from", {}).get("id")) == bot_id and "forum_topic_created" not in earlier:
        return Message(update_id, channel, sent, text, "\n".join(quotes), str(earlier["message_id"]), earlier_text)
    return Message(update_id, channel, sent, text, "\n".join([*quotes, earlier_text]).strip())


def _split_quotes(text: str, entities: list[Mapping[str, Any]]) -> tuple[str, list[str]]:
    """Separate the owner's own words from those set as quotations. Telegram counts in UTF-16 code units."""
    units = text.encode("utf-16-le", "replace")
    own, quotes, position = [], [], 0
    for entity in entities:
        if entity["type"] in _QUOTE_ENTITIES:
            start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
            own.append(units[position:start])
            quotes.append(units[start:end].decode("utf-16-le", "replace"))
            position = end
    own.append(units[position:])
    return b"".join(own).decode("utf-16-le", "replace").strip(), quotes
