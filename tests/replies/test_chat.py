import re

import pytest

from apx.replies.actions import MAX_WAITING_REPLIES
from tests.support.agents import declare, plain
from tests.support.apx import ProjectFolder, soon
from tests.support.models import call, error
from tests.support.telegram_bot import OWNER, buttons

GROUP = -1001


def outside_data(request):
    text = "\n".join(message["content"] for message in request.body["messages"][1:])
    return "\n".join(body for _, body in re.findall(r"<(data-\w+)>\n(.*?)\n</\1>", text, re.DOTALL))


def test_a_reply_uses_the_grants_as_they_are_now_and_runs_neither_pre_nor_post(shop):
    shop.model.script("Order flour?", "Because.")
    keys = {"prompt": "Look.", "pre": "echo pre >> log", "post": "echo post >> log"}
    notice = shop.notify(**keys, tools={"commands": {"old": "true"}})
    shop.project.routine("low-stock", **keys, tools={"commands": {"new": "true"}})
    shop.apx.ok("apply")
    shop.bot.write("Why?", reply_to=notice)

    assert (shop.serve(), shop.lines("log")) == ("Because.", ["pre", "post"])
    assert {"old", "new"} & set(shop.model.requests[-1].tools) == {"new"}
    assert shop.apx.json("inbox", "budget")["used"] == 0


def test_anything_else_goes_to_homes_agent_which_has_no_servers_and_can_add_tasks(shop):
    home = ProjectFolder(shop.apx.home / "home")
    declare(home, crm=plain(home))
    shop.apx.ok("apply", home.folder)
    shop.model.script(call("task_create", title="Call Ana"), "Added.", "Tomorrow.")
    shop.bot.write("I must call Ana")
    assert shop.serve() == "Added."
    shop.bot.write("When?")

    assert shop.serve() == "Tomorrow."
    assert [each["content"] for each in shop.model.requests[-1].body["messages"][1:]] == [
        "I must call Ana",
        "Added.",
        "When?",
    ]
    assert not [name for name in shop.model.requests[0].tools if "crm" in name]
    assert [task["title"] for task in shop.apx.json("tasks", "--project", "home")] == ["Call Ana"]
    assert shop.apx.json("routines") == []


def test_the_chats_commands(shop, clock):
    shop.notify()
    for command, words in (
        ("/pause@shop_bot acme", "Paused acme"),
        ("/status", "Paused: acme"),
        ("/pause Until thursday", "Paused every project until Thu 7 Jan 00:00"),
        ("/pause acme --until friday 9:00", "Paused acme until Fri 8 Jan 09:00"),
        ("/status", "acme until Fri 8 Jan 09:00"),
        ("/pause until 2020-01-01", "has passed"),
        ("/resume", "Resumed everything"),
        ("/run low-stok", "Did you mean"),
        ("/remind tomorrow 9:00 call Ana", "Tue 5 Jan 09:00: call Ana"),
        ("/remind tomorrow 25:00 call Ana", "Start with when"),
        ("/remind", "Start with when"),
        ("/stats", "status"),
        ("/start", "/remind"),
    ):
        shop.bot.write(command)
        assert words in shop.serve()
    assert shop.model.requests == []


@pytest.mark.parametrize("chat", [OWNER, GROUP])
def test_strangers_other_members_and_forged_data_run_nothing(shop, chat):
    shop.bot.chat_id = str(chat)
    shop.configure({"owners": [OWNER]} if chat == GROUP else {})
    notice = shop.notify()
    sent = len(shop.bot.messages)
    token, _, key = buttons(notice)["Order it"].partition(":")
    for sender, place in ((666, 666), (666, chat), (OWNER, -5)):
        shop.bot.tap(notice, "Order it", sender=sender, chat=place)
        shop.bot.write("/pause", sender=sender, chat=place)
        shop.bot.write("Order it", reply_to=notice, sender=sender, chat=place)
    for data in ("", key, f"2:{key}", f"{token}:99", f"{token}:Approve", f"{token}:Decline", f":{key}", "\ud800:1"):
        shop.bot.tap(notice, data=data)
    shop.serve()

    assert (shop.lines(), shop.model.requests, len(shop.bot.messages)) == ([], [], sent)
    assert (len(shop.bot.toasts), "Order it" in buttons(notice)) == (8, True)


def test_a_group_needs_its_owners_named(apx, bot):
    apx.configure(channels={"phone": bot.config(chat_id=GROUP)})
    assert "owners" in apx("channels").err


def test_forwarded_and_quoted_text_is_outside_data_and_never_a_command(shop):
    shop.notify()
    shop.model.script("Noted.")
    shop.bot.write("/run low-stock", forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "Owner"})
    shop.bot.write("/pause 🙂 all\nIs this odd?", entities=[{"type": "blockquote", "offset": 0, "length": 13}])
    shop.serve()

    assert outside_data(shop.model.requests[-1]) == "/run low-stock\n/pause 🙂 all"
    assert (len(shop.apx.log("low-stock")), "Paused" in shop.apx("status").out) == (1, False)


def test_a_reply_to_a_pruned_run_still_reaches_its_agent_with_the_notice(shop, workspace):
    shop.model.script("Order flour?", "I no longer have the stock list.")
    notice = shop.notify(prompt="Check the stock.")
    workspace.ledger.execute("DELETE FROM runs")
    shop.bot.write("Why?", reply_to=notice)

    assert shop.serve() == "I no longer have the stock list."
    prompt, said, _ = (message["content"] for message in shop.model.requests[-1].body["messages"][1:])
    assert ("Check the stock." in prompt, "no longer on record" in prompt, said) == (True, True, "Order flour?")


def test_a_reply_to_a_bundle_asks_which_notice_unless_a_quotation_tells(shop, clock):
    for name in ("bread", "milk"):
        shop.project.routine(name, action="message", text=f"Buy {name}.", schedule=soon(60))
    shop.apx.ok("apply")
    clock.advance(seconds=65)
    shop.work()
    (bundle,) = shop.bot.messages
    shop.model.script("Two.")

    shop.bot.write("How many?", reply_to=bundle)
    question = shop.serve()
    assert ("several notices" in question, shop.model.requests) == (True, [])
    shop.bot.write(question.splitlines()[-1])
    assert shop.serve() == "Two."
    shop.bot.write("How many?", reply_to=bundle, quote={"text": "Buy bread", "position": 0})
    shop.serve()
    assert "Buy milk." not in outside_data(shop.model.requests[-1])
    assert "Buy bread." in outside_data(shop.model.requests[-1])


def test_a_photo_a_voice_note_and_a_failing_model_each_get_an_answer(shop):
    shop.bot.write(photo=[{"file_id": "a"}], caption="/pause")
    assert "cannot read a photo" in shop.serve()
    shop.bot.write(voice={"file_id": "b"})
    shop.bot.write(pinned_message={})
    assert ("cannot read a voice note" in shop.serve(), len(shop.bot.texts), shop.model.requests) == (True, 2, [])
    shop.model.script(error(401))
    shop.bot.write("Hello?")
    assert shop.serve().startswith("Your message was not answered.")


def test_a_flood_keeps_to_the_token_limit_and_every_message_is_accounted_for(shop):
    shop.configure(daily_tokens=300)
    shop.model.script("Yes.")
    for number in range(40):
        shop.bot.write(f"Message {number}")
    shop.serve()

    responses = [notice["text"] for notice in shop.apx.json("inbox") if notice["role"] == "response"]
    assert (len(shop.model.requests), len(responses)) == (3, 40)
    assert sum("too many are waiting" in text for text in responses) == 40 - MAX_WAITING_REPLIES
    assert len(shop.bot.messages) <= 3


def test_a_reply_from_the_terminal_prints_the_answer(apx, project, model):
    apx.configure(models={"default": model.config()})
    project.routine("job", action="message", text="Backup done.")
    apx.ok("apply")
    apx.ok("routines", "run", "job")
    model.script("It went well.")

    assert "It went well." in apx.ok("inbox", "reply", 1, "How", "did it go?").out
    assert outside_data(model.requests[0]) == "Backup done."
