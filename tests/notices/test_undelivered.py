"""Notices that a channel may have dropped, or that had no channel, are kept, and the owner learns of them."""

import pytest

from apx.notices.inbox import Kind
from apx.system.clock import DAY, HOUR
from tests.support.channels import TelegramServer, WhatsAppServer


def needs(apx):
    return " ".join(need["text"] for need in apx.json("status")["needs_you"])


def test_whatsapp_without_a_template_says_so_everywhere_and_catches_up_once_it_has_one(notifier, unpaced, apx, clock):
    with WhatsAppServer() as whatsapp:
        notifier.configure(channels={"wa": whatsapp.config()})
        for day in range(4):
            notifier.send(f"News {day}" + "." * 4090, Kind.ANCHOR)
            clock.shift(DAY)
        assert all("no `template`" in text for text in whatsapp.texts)
        assert [sum(words in text for text in whatsapp.texts) for words in ("News", "may be losing")] == [4, 1]
        assert "`wa` may be losing messages" in needs(apx)
        assert "`wa` may be losing messages" in apx("doctor", "--offline").out

        whatsapp.messages.clear()
        notifier.configure(channels={"wa": whatsapp.config(template="apx_notice")})
        apx.ok("channels", "test")
        notifier.deliver()

    assert "".join(whatsapp.texts).count("News") == 4
    assert (set(notifier.states()), needs(apx)) == ({"sent"}, "")


def test_the_usual_channel_hears_that_another_may_be_losing_messages(notifier, telegram, apx):
    with WhatsAppServer() as whatsapp:
        notifier.configure(channels={"phone": telegram.config(), "wa": whatsapp.config()}, notify="phone")
        for _ in range(2):
            notifier.send("News", Kind.ANCHOR, channel="wa")
    assert [text.startswith("`wa` may be losing messages") for text in telegram.texts] == [True]

    notifier.configure(channels={"phone": telegram.config()})
    assert needs(apx) == ""


def test_when_one_of_two_targets_is_down_the_other_hears_of_it_and_the_first_catches_up(notifier, apx, clock):
    with TelegramServer() as up, TelegramServer() as down:
        up.outage, down.outage = (200, {}), (503, {})
        urls = ", ".join(f"json://127.0.0.1:{each.server_port}" for each in (up, down))
        notifier.configure(channels={"both": {"type": "apprise", "url": urls}})
        notifier.send("News")
        clock.shift(DAY)
        notifier.deliver()
        news, alert = (request["message"] for request in up.requests)
        assert (news, "only some of its recipients" in alert, alert in needs(apx)) == ("News", True, True)

        down.outage = 200, {}
        notifier.send("More news")

    assert "possibly repeated\nNews" in down.requests[-1]["message"]
    assert (set(notifier.states()), needs(apx)) == ({"sent"}, "")


def test_a_first_channel_hears_once_of_the_notices_made_before_it(notifier, unpaced, apx):
    for text in ("One", "Two"):
        notifier.send(text)
    assert "apx inbox --state inbox" in apx.ok("status").out
    with TelegramServer() as telegram:
        apx.ok("secrets", "set", "bot", stdin=telegram.TOKEN)
        setup = apx.ok("setup", "--telegram", "bot", "--chat-id", "1234", "--api-url", telegram.url)
        for _ in range(2):
            apx.ok("serve", "--once")

    (alert,) = telegram.texts[1:]
    assert alert.startswith("apx made 2 notices while it had no channel")
    assert alert in " ".join((setup.out + setup.err).split())


@pytest.mark.parametrize("back", [HOUR, 4 * HOUR])
def test_a_clock_that_is_set_back_gives_the_day_no_more_messages(notifier, telegram, clock, back):
    notifier.configure(channels={"phone": telegram.config()}, budget={"daily_cap": 1})
    notifier.send("First")
    clock.shift(-back)

    assert "daily cap" in notifier.send("Second").reason
