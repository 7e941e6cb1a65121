"""Acting on one update from a chat. Its record and its effect share a transaction, so it takes effect exactly once."""

import logging
import time
from collections.abc import Sequence
from typing import NamedTuple

from apx.errors import ApxError, LedgerError
from apx.ledger import buttons, chats, notices
from apx.ledger.notices import Notice, Role
from apx.notices import inbox
from apx.notices.buttons import Button, available
from apx.notices.channels.receiver import Message, Tap, Update
from apx.notices.controls import CHOOSE, chat_buttons
from apx.notices.format.compose import group_duplicates
from apx.notices.format.rich_text import ChatButton
from apx.replies import actions
from apx.replies.actions import LATER_CHOICES
from apx.replies.commands import run_chat_command
from apx.system.button_labels import DECLINE, LATER, NOT_USEFUL, PAUSE
from apx.system.text import one_line
from apx.workspace import Workspace

log = logging.getLogger(__name__)

_BACK = "Back"
_OTHERS = "Other notices"
_UNKNOWN_BUTTON = "apx does not know this button, so it did nothing."
_MAX_LISTED_NOTICES = 20


class TapResult(NamedTuple):
    text: str
    buttons: Sequence[ChatButton] | None = None
    """The buttons that its message should have now. None leaves them as they are."""
    is_refusal: bool = False


def handle_update(workspace: Workspace, update: Update) -> TapResult | None:
    """Act on an update, unless that has been done before. Only a LedgerError leaves it to be tried again."""
    ledger, now = workspace.ledger, time.time()
    try:
        with ledger.transaction():
            if not chats.record_update(ledger, update.id, now):
                return None
            if isinstance(update, Tap):
                return _handle_tap(workspace, update, now)
            response = _handle_message(workspace, update, now)
            if response:
                respond(workspace, update.channel, response)
            return None
    except LedgerError:
        raise
    except (ApxError, OSError) as error:
        refusal = str(error)
    except Exception as error:
        log.exception("An update from `%s` broke", update.channel)
        refusal = f"This is a bug in apx: {error!r}"
    with ledger.transaction():
        chats.record_update(ledger, update.id, now)
        if isinstance(update, Tap):
            return TapResult(workspace.redactor()(refusal), _current_buttons(workspace, update, now), is_refusal=True)
        respond(workspace, update.channel, refusal)
    return None


def respond(workspace: Workspace, channel: str, text: str) -> None:
    """Say something in a chat. It is a notice, so it survives a crash or an outage."""
    with workspace.ledger.transaction():
        inbox.record_chat_response(workspace, channel, text, time.time())


def _handle_message(workspace: Workspace, message: Message, now: float) -> str | None:
    if message.problem:
        return message.problem
    if message.unreadable:
        return f"apx cannot read {message.unreadable}, so it did nothing with it. Please write it in words."
    if message.text.startswith("/"):
        return run_chat_command(workspace, message)
    found = []
    if message.reply_to:
        found = _notices_in(workspace, message.channel, message.reply_to)
    if not found:
        quoted = f"{message.reply_to_text}\n{message.quoted}".strip()
        actions.reply(workspace, None, message.text, now, quoted=quoted, channel=message.channel)
        return None
    notice = _meant_notice(found, message.quoted)
    if notice is None:
        return _ask_which(found, message.text)
    actions.reply(workspace, notice.id, message.text, now, quoted=message.quoted, channel=message.channel)
    return None


def _meant_notice(found: Sequence[Notice], quoted: str) -> Notice | None:
    """Choose among the notices of one message: by the words quoted, or the latest if they are from one routine."""
    candidates = [notice for notice in found if quoted and quoted in notice.text] or found
    if len({(notice.project, notice.routine) for notice in candidates}) == 1:
        return candidates[-1]
    return None


def _ask_which(found: Sequence[Notice], text: str) -> str:
    latest = {notice.routine_name or "apx": notice for notice in found}
    lines = [f"{notice.id}  {name}: {one_line(notice.text, 60)}" for name, notice in latest.items()]
    example = f"/reply {found[-1].id} {one_line(text, 200)}"
    ending = f"Quote a part of the one that you mean, or give its number:\n{example}"
    return "\n".join(["That message has several notices.", *lines[-_MAX_LISTED_NOTICES:], ending])


def _handle_tap(workspace: Workspace, tap: Tap, now: float) -> TapResult:
    notice = _notice_of(workspace, tap)
    key = tap.data.partition(":")[2]
    if notice is None:
        raise ApxError(_UNKNOWN_BUTTON)
    if key == LATER:
        choices = [Button(label) for label in (*LATER_CHOICES, _BACK)]
        return TapResult("When?", chat_buttons(workspace, notice.id, choices))
    if key in (CHOOSE, _OTHERS):
        found = _notices_in(workspace, tap.channel, tap.message_id)
        if len(found) > 1:
            return TapResult("Which one?", _notice_buttons(workspace, found))
        return TapResult("", _current_buttons(workspace, tap, now))
    stored = buttons.of_notices(workspace.ledger, [notice.source_id]).get(notice.source_id, ())
    labels = {str(button.id): button.label for button in stored}
    labels |= {label: label for label in (DECLINE, NOT_USEFUL, PAUSE)}
    if key == _BACK:
        text = ""
    elif key in LATER_CHOICES:
        text = actions.snooze(workspace, notice.id, key, now).message
    elif key in labels:
        text = actions.press(workspace, notice.id, labels[key], now, channel=tap.channel).message
    else:
        raise ApxError(_UNKNOWN_BUTTON)
    return TapResult(text, _current_buttons(workspace, tap, now))


def _notice_of(workspace: Workspace, tap: Tap) -> Notice | None:
    token = tap.data.partition(":")[0]
    if not token.isascii():
        return None
    return notices.get(workspace.ledger, chats.notice_with_token(workspace.ledger, token) or 0)


def _current_buttons(workspace: Workspace, tap: Tap, now: float) -> Sequence[ChatButton] | None:
    notice = _notice_of(workspace, tap)
    if notice is None:
        return None
    shown = available(workspace, [notice], now)[notice.id]
    if len(chats.notices_in(workspace.ledger, tap.channel, tap.message_id)) > 1:
        shown.append(Button(_OTHERS))
    return chat_buttons(workspace, notice.id, shown)


def _notices_in(workspace: Workspace, channel: str, message_id: str) -> list[Notice]:
    return notices.by_ids(workspace.ledger, chats.notices_in(workspace.ledger, channel, message_id))


def _notice_buttons(workspace: Workspace, found: Sequence[Notice]) -> list[ChatButton]:
    """Return a button for each of a message's latest notices, which brings up that notice's own buttons."""
    listed = [group[-1] for group in group_duplicates(found) if group[-1].role != Role.RESPONSE]
    result = []
    for notice in listed[-_MAX_LISTED_NOTICES:]:
        (back,) = chat_buttons(workspace, notice.id, [Button(_BACK)])
        label = one_line(f"{notice.routine_name or 'apx'}: {notice.text}", 40)
        result.append(ChatButton(label, back.data, has_own_row=True))
    return result
