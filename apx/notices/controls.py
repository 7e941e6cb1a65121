"""Gathering what a delivery needs so that its notices can be answered: their buttons and their files."""

import shlex
from collections.abc import Sequence
from itertools import groupby

from apx.ledger import attachments, buttons, chats
from apx.ledger.notices import Notice, Role
from apx.notices.buttons import Button, available
from apx.notices.channels import hears_replies
from apx.notices.format.compose import Extras
from apx.notices.format.parts import File
from apx.notices.format.rich_text import ChatButton
from apx.system.button_labels import DECLINE
from apx.workspace import Workspace

# The button of a message with several notices. It lists them, and each then shows its own buttons.
CHOOSE = "Later or Not useful…"


def gather_extras(workspace: Workspace, notices: Sequence[Notice], channel: str, now: float) -> dict[int, Extras]:
    """Return what goes with each message, by the id of its first notice. Call it in a transaction."""
    ledger = workspace.ledger
    source_ids = [notice.source_id for notice in notices]
    with_buttons = buttons.of_notices(ledger, source_ids)
    file_names = attachments.names_of(ledger, source_ids)
    apart_ids = with_buttons.keys() | file_names.keys()
    apart = [notice for notice in notices if notice.source_id in apart_ids]
    others = [notice for notice in notices if notice.source_id not in apart_ids]
    is_heard = hears_replies(workspace.config.channels[channel])
    alone = others if is_heard and len(others) == 1 else []
    shown = available(workspace, [*apart, *alone], now)
    extras = {}
    if is_heard and len(others) > 1 and any(notice.role != Role.RESPONSE for notice in others):
        extras = _shared_extras(workspace, notices, apart_ids)
    for notice in (*apart, *alone):
        files = [
            File(name, attachments.content_of(ledger, notice.source_id, name) or b"")
            for name in file_names.get(notice.source_id, ())
        ]
        if is_heard:
            in_chat = chat_buttons(workspace, notice.id, shown[notice.id])
            extras[notice.id] = Extras(stands_alone=notice not in alone, buttons=in_chat, files=files)
        else:
            footer = _where_to_answer(notice.id, shown[notice.id])
            extras[notice.id] = Extras(stands_alone=True, buttons=(), files=files, footer=footer)
    return extras


def _shared_extras(workspace: Workspace, notices: Sequence[Notice], apart_ids: set[int]) -> dict[int, Extras]:
    """Give a button to each notice that may begin a shared message: the first, and any after one that goes apart."""
    extras = {}
    for is_apart, stretch in groupby(notices, lambda notice: notice.source_id in apart_ids):
        if not is_apart:
            first = next(stretch)
            choose = chat_buttons(workspace, first.id, [Button(CHOOSE)])
            extras[first.id] = Extras(stands_alone=False, buttons=choose, files=())
    return extras


def chat_buttons(workspace: Workspace, notice_id: int, shown: Sequence[Button]) -> tuple[ChatButton, ...]:
    """Give buttons the data that a tap sends back. A routine's label may be too long for it, so its id stands in."""
    token = chats.token_for(workspace.ledger, notice_id)
    return tuple(ChatButton(button.label, f"{token}:{button_key(button)}", bool(button.stored_id)) for button in shown)


def button_key(button: Button) -> str:
    if button.stored_id is None or button.label == DECLINE:
        return button.label
    return str(button.stored_id)


def _where_to_answer(notice_id: int, shown: Sequence[Button]) -> str:
    commands = [f"apx inbox press {notice_id} {shlex.quote(button.label)}" for button in shown if button.stored_id]
    if not commands:
        return ""
    return "\n".join(["Answer in apx's panel, or with:", *commands])
