"""Telegram on loopback with its receiving half, and the people who write and tap in its chats.

It keeps the documented rules: an update stays until a later offset confirms it, a second poll ends the first with a
409, a webhook refuses polls, and a button holds 64 bytes at most.
"""

import itertools
import threading
import time

from tests.support.apx import wait_for
from tests.support.channels import TelegramServer

OWNER = 1234
BOT = {"id": 123456, "is_bot": True, "first_name": "apx", "username": "Shop_bot"}


class TelegramBot(TelegramServer):
    def __init__(self, chat_id=OWNER):
        super().__init__(str(chat_id))
        self.webhook = None
        self.longest_poll = None
        """A limit on the `timeout` that a poll asks for."""
        self.menu = []
        self.toasts = {}
        """The text that answered each tap, by the tap's id."""
        self.taps_are_stale = False
        self.update_ids = itertools.count(500)
        self._changed = threading.Condition()
        self._polls = 0

    def __exit__(self, *details):
        with self._changed:
            self._polls += 1
            self._changed.notify_all()
        super().__exit__(*details)

    def config(self, **keys):
        return super().config(**{"replies": True, **keys})

    def write(self, text=None, *, reply_to=None, sender=OWNER, chat=None, **fields):
        message = {"message_id": 0, "date": int(time.time()), "chat": self._chat(chat), "from": {"id": sender}}
        if text is not None:
            message["text"] = text
        if reply_to:
            message["reply_to_message"] = {"message_id": reply_to["message_id"], "from": BOT, "text": reply_to["text"]}
        return self.deliver({"update_id": next(self.update_ids), "message": message | fields})

    def tap(self, message, label=None, *, data=None, sender=OWNER, chat=None, accessible=True):
        """Returns the tap's id."""
        number = next(self.update_ids)
        tapped = {"message_id": message["message_id"], "date": int(accessible), "chat": self._chat(chat)}
        if accessible:
            tapped |= in_topic(message.get("message_thread_id"))
        data = buttons(message)[label] if data is None else data
        query = {"id": str(number), "from": {"id": sender}, "message": tapped, "data": data}
        self.deliver({"update_id": number, "callback_query": query})
        return query["id"]

    def deliver(self, update):
        with self._changed:
            self.updates.append(update)
            self._changed.notify_all()
        return update

    def wait_for_message(self, words):
        return wait_for(lambda: next((each for each in reversed(self.messages) if words in each["text"]), None))

    def usual_reply(self, path, headers, body):
        token, _, method = path.removeprefix("/bot").partition("/")
        keys = [key for row in body.get("reply_markup", {}).get("inline_keyboard", ()) for key in row]
        if any(not 0 < len(key["callback_data"].encode()) <= 64 for key in keys):
            return self.refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        if token == self.TOKEN and hasattr(self, f"_{method.lower()}"):
            return getattr(self, f"_{method.lower()}")(body)
        if method == "sendMessage":
            body["message_id"] = len(self.messages) + len(self.files) + 1
        return super().usual_reply(path, headers, body)

    def _chat(self, chat_id):
        chat_id = int(chat_id or self.chat_id)
        return {"id": chat_id, "type": "private" if chat_id > 0 else "supergroup"}

    def _getupdates(self, body):
        if self.webhook:
            reason = (
                "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
            )
            return self.refusal(409, f"Conflict: {reason}")
        timeout = body.get("timeout", 0) if self.longest_poll is None else self.longest_poll
        with self._changed:
            self._polls += 1
            this_poll = self._polls
            self._changed.notify_all()
            self.updates = [update for update in self.updates if update["update_id"] >= body.get("offset", 0)]
            self._changed.wait_for(lambda: self.updates or self._polls != this_poll, timeout)
            if self._polls != this_poll:
                reason = "terminated by other getUpdates request; make sure that only one bot instance is running"
                return self.refusal(409, f"Conflict: {reason}")
            return 200, {"ok": True, "result": self.updates[:100]}

    def _answercallbackquery(self, body):
        if self.taps_are_stale:
            return self.refusal(
                400, "Bad Request: query is too old and response timeout expired or query ID is invalid"
            )
        if len(body.get("text", "")) > 200:
            return self.refusal(400, "Bad Request: MESSAGE_TOO_LONG")
        self.toasts[body["callback_query_id"]] = body.get("text", "")
        return 200, {"ok": True, "result": True}

    def _editmessagereplymarkup(self, body):
        message = next(each for each in self.messages if each["message_id"] == body["message_id"])
        if message.get("reply_markup") == body["reply_markup"]:
            return self.refusal(400, "Bad Request: message is not modified")
        message["reply_markup"] = body["reply_markup"]
        return 200, {"ok": True, "result": {"message_id": body["message_id"]}}

    def _getme(self, body):
        return 200, {"ok": True, "result": BOT}

    def _setmycommands(self, body):
        self.menu = [each["command"] for each in body["commands"]]
        return 200, {"ok": True, "result": True}


def in_topic(topic):
    """The fields of a message in a forum's topic. One in General has none."""
    return {"message_thread_id": topic, "is_topic_message": True} if topic else {}


def buttons(message):
    """The data of a message's buttons, by label."""
    rows = message.get("reply_markup", {}).get("inline_keyboard", ())
    return {key["text"]: key["callback_data"] for row in rows for key in row}
