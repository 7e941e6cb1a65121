"""A real `apx serve`, answered from a phone."""

from tests.support.agents import declare, plain
from tests.support.apx import wait_for
from tests.support.models import call
from tests.support.telegram_bot import buttons


def test_a_notice_a_question_a_proposal_its_approval_and_a_reminder(apx, project, bot, model):
    apx.configure(channels={"phone": bot.config()}, models={"default": model.config()})
    declare(project, supplier=plain(project))
    tools = {"write": ["orders/"], "ask": ["supplier.write_file"]}
    project.routine("low-stock", pre="echo 'Flour: 2 kg left'", prompt="What is low? {{pre_output}}", tools=tools)
    apx.ok("apply")
    order = project.folder / "orders/flour.txt"
    model.script(
        "Order 20 kg of flour?",
        "Because only 2 kg are left.",
        call("supplier__write_file", path="orders/flour.txt", content="30 kg"),
        "I have asked you to approve it.",
    )
    apx.serve()

    def read(words):
        """A test can answer before Telegram has told apx the message's id, which no person can."""
        message = bot.wait_for_message(words)
        wait_for(lambda: {notice["state"] for notice in apx.json("inbox")} == {"sent"})
        return message

    bot.write("/run low-stock")
    notice = read("Order 20 kg")
    bot.write("Why so much?", reply_to=notice)
    answer = read("only 2 kg")
    bot.write("Make it 30, and order.", reply_to=answer)
    proposal = bot.wait_for_message("asks for your approval")

    said = [message["content"] for message in model.requests[2].body["messages"][1:]]
    assert "Flour: 2 kg left" in said[0]
    assert said[1:] == [notice["text"], "Why so much?", answer["text"], "Make it 30, and order."]
    assert proposal["text"].endswith('Tool: supplier.write_file\n  "content": "30 kg"\n  "path": "orders/flour.txt"')
    assert (list(buttons(proposal)), order.exists()) == (["Approve", "Decline", "Later"], False)

    bot.tap(proposal, "Approve")
    assert bot.wait_for_message("is done")["text"].endswith("Written.")
    assert (order.read_text(), buttons(proposal), len(model.requests)) == ("30 kg", {}, 4)

    bot.write("/remind in 1 second pay the supplier")
    wait_for(lambda: any(notice["role"] == "reminder" for notice in apx.json("inbox")))
    assert (apx.notices()[-1], apx.json("remind"), "remind" in bot.menu) == ("pay the supplier", [], True)
    wait_for(lambda: sum("pay the supplier" in line for text in bot.texts for line in text.splitlines()) == 2)


def test_a_kill_in_the_middle_of_a_press_is_owned_up_to_and_never_retried(shop):
    shop.project.script("order.sh", "echo started >> orders; sleep 60")
    notice = shop.notify()
    shop.bot.longest_poll = None
    serve = shop.apx.serve()
    data = buttons(notice)["Order it"]
    shop.bot.tap(notice, data=data)
    wait_for(shop.lines)
    serve.kill()
    serve.wait()

    shop.bot.longest_poll = 0
    again = shop.bot.tap(notice, data=data)
    assert "does not know whether it was done" in shop.serve()
    assert (shop.lines(), "pressed already" in shop.bot.toasts[again]) == (["started"], True)
    assert shop.apx.json("status")["failing"] == []
