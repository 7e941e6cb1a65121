"""apx for someone whose cron calls `apx serve --once`."""

import os
import pty
import subprocess
import sys

import pytest

from tests.support.models import call
from tests.support.telegram_bot import TelegramBot


@pytest.fixture
def bot(apx, unpaced):
    with TelegramBot() as bot:
        apx.configure(channels={"phone": bot.config()}, budget="off")
        yield bot


def pass_after(apx, clock, **length):
    clock.advance(**length)
    apx.ok("serve", "--once")


def findings(apx, subject):
    return [(each["level"], each["message"]) for each in apx.json("doctor", "--offline") if each["subject"] == subject]


def test_a_tap_is_carried_out_once_by_the_next_pass_even_behind_a_strangers_flood(apx, project, clock, bot):
    buttons = {"Order": "echo ordered | tee -a orders.txt"}
    project.routine("stock", schedule="daily at 09:00", action="message", text="Flour?", buttons=buttons)
    apx.ok("apply")
    pass_after(apx, clock, minutes=61)
    for _ in range(150):
        bot.write("Hello", sender=9, chat=9)
    bot.tap(bot.messages[0], "Order")

    pass_after(apx, clock, minutes=5)

    assert bot.texts == ["Flour?", "🔏 Order (acme/stock) is done.\nordered"]
    assert bot.updates == []
    pass_after(apx, clock, minutes=5)
    assert (project.folder / "orders.txt").read_text() == "ordered\n"


def test_an_alert_that_the_chat_cannot_be_read_is_followed_by_an_all_clear(apx, clock, bot):
    bot.webhook = "https://example.com/hook"
    pass_after(apx, clock, minutes=5)
    bot.webhook = None
    for _ in range(2):
        pass_after(apx, clock, minutes=5)

    assert "cannot read your replies" in bot.texts[0]
    assert bot.texts[1:] == ["apx reads your replies and taps on `phone` again."]


@pytest.mark.parametrize(("minutes", "last_words"), [(5, []), (90, ["acme can be fetched again."])])
def test_a_remote_that_is_back_is_announced_only_if_it_had_alerted(apx, project, clock, minutes, last_words):
    project.routine("hello", action="message", text="Hello")
    project.commit()
    apx.ok("apply", project.folder.as_uri())
    away = project.folder.rename(project.folder.with_name("away"))
    pass_after(apx, clock, minutes=1)
    pass_after(apx, clock, minutes=minutes)
    away.rename(project.folder)

    pass_after(apx, clock, minutes=1)

    assert apx.notices()[-1:] == last_words


def test_apx_says_that_nothing_runs_only_when_the_passes_stop(apx, project, clock):
    project.routine("sync", schedule="0 * * * *", action="shell", command="true")
    apx.ok("apply")
    pass_after(apx, clock, minutes=5)
    assert "nothing runs on schedule" in apx.ok("status").out
    pass_after(apx, clock, minutes=5)

    assert "`apx serve` is run with `--once`, last Mon 4 Jan 08:10" in apx.ok("status").out
    assert "nothing runs" not in apx.ok("routines").text
    assert findings(apx, "serve") == [("ok", "`apx serve --once` last ran Mon 4 Jan 08:10.")]

    clock.advance(hours=3)
    assert "nothing runs on schedule" in apx.ok("routines").text
    assert "next slot has been due since Mon 4 Jan 09:00" in apx.ok("status").out
    assert [level for level, _ in findings(apx, "serve")] == ["warning", "broken"]


def test_a_colleagues_branch_alerts_once_and_your_own_is_no_problem(apx, project, clock):
    project.script("sync.sh", "true")
    project.routine("sync", schedule="0 * * * *", action="shell", command="./sync.sh")
    project.commit()
    apx.ok("apply")
    project.git("switch", "-c", "mine")
    assert {level for level, _ in findings(apx, "projects")} == {"ok"}

    project.script("sync.sh", "false")
    project.git("add", "--all")
    project.git(
        "switch", "-c", "theirs", project.git("commit-tree", project.git("write-tree"), "-p", "HEAD", "-m", "X")
    )
    for hours in (1, 2, 25):
        pass_after(apx, clock, hours=hours)

    [alert] = apx.notices()
    assert alert.startswith("Routines are waiting to run")
    assert "broken" not in dict(findings(apx, "serve"))
    assert [need["kind"] for need in apx.json("status")["needs_you"]] == ["foreign"]
    assert "--branch" not in apx("doctor", "--offline").out


def test_status_on_the_phone_names_what_is_paused_failing_and_waiting_for_approval(apx, project, clock, bot, model):
    apx.configure(channels={"phone": bot.config()}, models={"default": model.config()})
    tools = {"commands": {"refund": "true"}, "ask": ["refund"]}
    project.routine("complaints", schedule="daily at 09:00", prompt="Refund?", tools=tools)
    project.routine("sync", schedule="daily at 09:00", action="shell", command="false")
    model.script(call("refund", input="114"), "SKIP")
    apx.ok("apply")
    pass_after(apx, clock, minutes=61)
    bot.write("/pause complaints")
    bot.write("/status")

    pass_after(apx, clock, minutes=5)

    assert "Paused: acme/complaints\nFailing: acme/sync: " in bot.texts[-1]
    assert "Needs you: acme/complaints waits for your approval of refund" in bot.texts[-1]
    clock.advance(days=8)
    assert "approval" not in apx.ok("status").out


def test_a_restore_does_not_ask_for_taps_again(apx, clock, bot, tmp_path):
    pass_after(apx, clock, minutes=5)
    apx.ok("backup", tmp_path / "apx.tar.gz")
    clock.advance(days=2)
    apx.ok("restore", tmp_path / "apx.tar.gz")

    pass_after(apx, clock, minutes=5)

    [alert] = apx.notices()
    assert alert.startswith("apx was restored")


@pytest.fixture
def due(apx, project):
    def due(command):
        project.routine("first", action="shell", command="true")
        project.routine("job", after="first", action="shell", command=command)
        apx.ok("apply")
        apx.ok("routines", "run", "first")

    return due


def test_a_pass_prints_nothing_unless_something_went_wrong(apx, due):
    due("true")
    assert apx.ok("serve", "--once").text == ""
    assert apx.outcomes("job") == ["ran"]

    due("exit 3")
    assert "acme/job: failed: The command exited with code 3" in apx.ok("serve", "--once").err


def test_on_a_terminal_a_pass_lists_its_runs(due):
    due("true")
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-m", "apx", "serve", "--once"], stderr=terminal, check=True)
    os.close(terminal)

    with open(screen, "rb", buffering=0) as shown:
        assert b"acme/job: ran" in shown.read(1000)
