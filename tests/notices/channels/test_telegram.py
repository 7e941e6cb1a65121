import logging

import pytest

from apx.notices.channels import http
from apx.notices.inbox import Kind
from tests.support.channels import HANG, HANG_UP, TelegramServer, unused_port


def formatting_of(message):
    encoded = message["text"].encode("utf-16-le")
    return [
        (one["type"], encoded[2 * one["offset"] : 2 * (one["offset"] + one["length"])].decode("utf-16-le"))
        for one in message["entities"]
    ]


def test_a_long_answer_with_emoji_at_the_cut_arrives_whole_in_order_and_at_telegrams_pace(notifier):
    answer = "a" * 4095 + "😀" + "b" * 4092 + "👨‍👩‍👧" + "c" * 807
    with TelegramServer(least_gap=0.9) as telegram:
        notifier.configure(channels={"phone": telegram.config()})

        assert notifier.send(answer, markdown=True).state == "sent"

    assert telegram.texts == ["a" * 4095, "😀" + "b" * 4092, "👨‍👩‍👧" + "c" * 807]


def test_markdown_shows_as_formatting(notifier, telegram):
    notifier.send("😀 **Low**: `flour`, see [the list](https://example.com/list)", markdown=True)

    assert telegram.texts == ["😀 Low: flour, see the list"]
    assert formatting_of(telegram.messages[0]) == [("bold", "Low"), ("code", "flour"), ("text_link", "the list")]


@pytest.mark.parametrize(
    ("answer", "shown"),
    [("a_b*c <d>", "a_b*c <d>"), ("See [audit](/srv/audit.md)", "See audit (/srv/audit.md)")],
)
def test_stray_marks_and_links_that_telegram_refuses_arrive_as_text(notifier, telegram, answer, shown):
    notifier.send(answer, markdown=True)

    assert telegram.texts == [shown]
    assert len(telegram.requests) == 1


def test_a_message_routines_text_is_sent_as_it_is(notifier, telegram):
    notifier.send("**not bold** <b>nor this</b>")

    assert (telegram.texts, telegram.messages[0]["entities"]) == (["**not bold** <b>nor this</b>"], [])


def test_refused_formatting_goes_as_plain_text_with_its_addresses(notifier, telegram):
    telegram.script(telegram.refusal(400, "Bad Request: ENTITIES_TOO_LONG"))

    assert notifier.send("**Read** [this](https://example.com/a)", markdown=True).state == "sent"
    assert telegram.texts == ["Read this (https://example.com/a)"]


def test_no_link_is_lost_to_the_limit_of_a_hundred_entities(notifier, telegram):
    notifier.send("\n".join(f"- [PR {n}](https://example.com/{n})" for n in range(250)), markdown=True)

    urls = [entity["url"] for message in telegram.messages for entity in message["entities"]]
    assert urls == [f"https://example.com/{n}" for n in range(250)]


def test_retry_after_is_kept_across_a_restart_even_by_an_anchor(notifier, telegram, clock):
    telegram.script(telegram.refusal(429, "Too Many Requests", retry_after=600))
    assert notifier.send("Order flour.").state == "pending"

    clock.shift(599)
    notifier.send("Take your pills.", Kind.ANCHOR)
    assert len(telegram.requests) == 1

    clock.shift(1)
    notifier.deliver()
    notifier.deliver()
    assert (len(telegram.texts), notifier.states()) == (1, ["sent", "sent"])


def test_a_message_that_was_cut_short_resumes_at_the_right_part(notifier, telegram, clock):
    telegram.script(None, telegram.refusal(429, "Too Many Requests", retry_after=5), (502, b"<h1>Bad Gateway</h1>"))
    notifier.send("a" * 4096 + "b" * 4096 + "c")
    for _ in range(2):
        assert notifier.states() == ["pending"]
        clock.shift(60)
        notifier.deliver()

    assert telegram.texts == ["a" * 4096, "b" * 4096, "c"]
    assert notifier.states() == ["sent"]


@pytest.mark.parametrize("silence", [HANG, HANG_UP, (504, b""), (200, b"<html>Sign in to the wifi</html>")])
def test_a_request_that_gets_no_true_answer_is_unknown(notifier, telegram, monkeypatch, silence):
    monkeypatch.setattr(http, "READ_TIMEOUT", 0.3 if silence == HANG else 30)
    telegram.script(silence)
    notifier.send("Order flour.")

    assert (notifier.states(), len(telegram.requests)) == (["unknown"], 1)


def test_every_part_bundle_and_alert_goes_to_the_thread(notifier, unpaced):
    with TelegramServer("-1001234") as telegram:
        notifier.configure(channels={"phone": telegram.config(thread_id="15")})
        notifier.record("one")
        notifier.send("word " * 1000)
        notifier.send("The disk is full.", Kind.ALERT)

    assert [(sent["chat_id"], sent["message_thread_id"]) for sent in telegram.messages] == [("-1001234", 15)] * 3


def test_the_general_topic_is_addressed_without_its_id(notifier, telegram):
    notifier.configure(channels={"phone": telegram.config(thread_id=1)})

    assert notifier.send("Hello").state == "sent"


def test_a_migrated_group_is_followed(notifier, telegram, apx):
    telegram.former_chat_id, telegram.chat_id = telegram.chat_id, "-1009"

    assert notifier.send("Hello").state == "sent"
    assert "chat_id: -1009" in apx.ok("channels", "test").err


@pytest.mark.parametrize(
    ("keys", "words"),
    [({"chat_id": 9}, "check `chat_id`"), ({"token": "1:a-wrong-token"}, "check the token")],
)
def test_a_refusal_for_good_fails_the_notice_and_says_the_fix(notifier, telegram, apx, keys, words):
    notifier.configure(channels={"phone": telegram.config(**keys)})

    assert notifier.send("**Hello**", markdown=True).state == "failed"
    assert words in apx.ok("inbox").out
    assert words in apx.json("channels")[0]["problem"]


def test_the_token_reaches_no_error_log_or_ledger(notifier, telegram, apx, caplog, clock):
    caplog.set_level(logging.INFO)
    token = telegram.TOKEN
    notifier.workspace.secrets.set("telegram", token)
    telegram.script(telegram.refusal(404, f"Cannot POST /bot{token}/sendMessage"))
    said = []
    with unused_port() as closed:
        for keys in ({}, {"api_url": f"http://127.0.0.1:{closed.getsockname()[1]}"}, {"token": f"{token}\n{token}"}):
            notifier.configure(channels={"phone": telegram.config(**{"token": "secret://telegram"} | keys)})
            assert notifier.send(f"The token is {token}", Kind.ANCHOR).state != "sent"
            said += [apx("inbox").text, apx("channels", "test").text, apx("channels").text]

    stored = b"".join(path.read_bytes() for path in notifier.workspace.home.state.glob("ledger.db*"))
    assert token not in "".join(said) + caplog.text + stored.decode(errors="replace")


def test_the_chat_id_can_be_found_from_the_bots_updates(apx, telegram, workspace):
    workspace.secrets.set("telegram", telegram.TOKEN)
    assert "Send it a message" in apx("channels", "chats", "--api-url", telegram.url).err
    ana, shop = {"id": 7, "first_name": "Ana"}, {"id": -100, "title": "Shop"}
    telegram.updates = [
        {"update_id": 1, "message": {"chat": ana}},
        {"update_id": 2, "message": {"chat": ana}},
        {"update_id": 3, "message": {"chat": shop, "message_thread_id": 15, "is_topic_message": True}},
    ]

    assert apx.json("channels", "chats", "--api-url", telegram.url) == [
        {"id": -100, "name": "Shop", "thread_id": 15},
        {"id": 7, "name": "Ana", "thread_id": None},
    ]
