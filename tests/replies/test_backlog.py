"""Notices with buttons go one at a time, so a backlog of them takes a while."""

import asyncio
import time

from apx.ledger import chats
from apx.notices import inbox
from apx.notices.buttons import add_routine_buttons
from apx.notices.channels.telegram import TelegramTransport
from apx.notices.inbox import Kind, NewNotice
from apx.notices.outbox import deliver_now
from tests.support.shop import LOW_STOCK


def record(workspace, text, kind=Kind.ORDINARY):
    routine = workspace.routine("low-stock")
    with workspace.ledger.transaction():
        notice_id = inbox.record(workspace, NewNotice(text, kind, routine.key), time.time())
        add_routine_buttons(workspace, notice_id, routine, text, time.time())


def test_an_anchor_goes_before_a_backlog_and_into_one_that_is_being_sent(shop, workspace, monkeypatch):
    shop.configure(budget={"daily_cap": 1, "quiet_hours": "off"})
    shop.project.routine("low-stock", **LOW_STOCK)
    shop.apx.ok("apply")
    for text in ("1", "2", "3", "4"):
        record(workspace, text)
    record(workspace, "Early", Kind.ANCHOR)
    send = TelegramTransport.send
    answerable = []

    async def send_while_an_anchor_is_made(transport, part):
        if part.text == "2":
            record(workspace, "Late", Kind.ANCHOR)
            answerable.extend(chats.notices_in(workspace.ledger, "phone", str(shop.bot.messages[-1]["message_id"])))
        return await send(transport, part)

    monkeypatch.setattr(TelegramTransport, "send", send_while_an_anchor_is_made)
    asyncio.run(deliver_now(workspace))

    assert [text.split()[0] for text in shop.bot.texts] == ["Early", "1", "2", "Late", "3", "4"]
    assert [index for index, each in enumerate(shop.bot.messages) if "disable_notification" not in each] == [0, 3]
    assert ({notice["state"] for notice in shop.apx.json("inbox")}, answerable) == ({"sent"}, [1])
