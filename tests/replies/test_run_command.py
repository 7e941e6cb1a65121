"""Whoever writes /run hears how the run ended, once."""

import pytest

from tests.support.channels import TelegramServer


def heard(shop, **keys):
    before = len(shop.bot.texts)
    shop.notify("job", **keys)
    return shop.bot.texts[before + 1 :]


def test_each_failure_is_told_once_and_so_is_the_run_that_works_again(shop):
    shop.configure(budget="off")
    for _ in range(2):
        (text,) = heard(shop, action="shell", command="echo No disk >&2; exit 3")
        assert (text.startswith("acme/job failed: "), "No disk" in text) == (True, True)
    assert heard(shop, action="shell", command="echo Saved") == ["acme/job ran.\nSaved"]


@pytest.mark.parametrize(
    ("keys", "start"),
    [
        ({"action": "message", "text": "Hello"}, "Hello"),
        ({"action": "message", "text": "Hello", "pre": "true", "call": "output"}, "acme/job was skipped.\n(`pre`"),
        ({"action": "shell", "command": "exit 3", "alert": False}, "acme/job failed: "),
        ({"prompt": "Look."}, "acme/job ran.\n(nothing to say)"),
    ],
)
def test_however_it_ends_there_is_one_message(shop, keys, start):
    shop.model.script("SKIP")

    assert [text[: len(start)] for text in heard(shop, **keys)] == [start]


def test_a_routine_that_is_removed_while_it_waits_says_so(shop):
    file = shop.project.routine("job", action="shell", command="true")
    shop.apx.ok("apply")
    shop.bot.write("/run job")
    shop.poll()
    shop.deliver()
    file.unlink()
    shop.apx.ok("apply", "--force")
    shop.work()

    assert shop.bot.texts[-1] == "acme/job did not run: it was removed before it could start."


def test_a_notice_for_another_channel_is_pointed_to(shop):
    with TelegramServer() as work:
        shop.configure(channels={"phone": shop.bot.config(), "work": work.config()}, notify="phone")

        assert heard(shop, action="message", text="Hi", channel="work") == ["acme/job ran. Its notice is for `work`."]
        assert work.texts == ["Hi"]
