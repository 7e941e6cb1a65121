import pytest

from tests.support.apx import soon
from tests.support.shop import LOW_STOCK
from tests.support.telegram_bot import buttons


def test_a_button_runs_once_with_the_notice_whichever_device_presses_it(shop):
    notice = shop.notify()
    (listed,) = [each for each in shop.apx.json("inbox") if each["run"]]
    assert listed["buttons"] == list(buttons(notice)) == ["Order it", "Later", "Not useful"]
    taps = [shop.bot.tap(notice, "Order it") for _ in range(2)]

    assert shop.serve() == "🔏 Order it (acme/low-stock) is done.\nOrdered."
    assert "pressed already" in shop.bot.toasts[taps[1]]
    assert "pressed already" in shop.apx("inbox", "press", listed["id"], "order IT").err
    assert (shop.lines(), list(buttons(notice))) == (["Order 20 kg of flour?"], ["Later", "Not useful"])


def test_a_terminal_needs_no_daemon_and_a_failed_press_is_not_a_failing_routine(apx, project):
    project.routine("job", action="message", text="Hi", retries=3, post="echo post >> log", buttons={"Go": "exit 3"})
    apx.ok("apply")
    apx.ok("routines", "run", "job")

    said = apx("inbox", "press", 1, "Go")
    assert (said.exit_code, "Go (acme/job) failed" in said.out) == (1, True)
    assert [run["origin"] for run in apx.log("job")] == ["button", "owner"]
    assert (apx.json("status")["failing"], (project.folder / "log").read_text()) == ([], "post\n")
    assert "It has: Later, Not useful" in apx("inbox", "press", 1, "Stop").err


@pytest.mark.parametrize("change", ["script", "command", "env", "removal", "week", "restore"])
def test_a_button_lapses(shop, clock, tmp_path, change):
    notice = shop.notify()
    if change == "script":
        shop.project.script("order.sh", "echo other >> orders")
    elif change == "command":
        shop.project.routine("low-stock", **LOW_STOCK | {"buttons": {"Order it": "./order.sh twice"}})
    elif change == "env":
        shop.project.routine("low-stock", **LOW_STOCK, env={"SUPPLIER": "other"})
    elif change == "removal":
        shop.apx.ok("routines", "rm", "low-stock")
    elif change == "week":
        clock.advance(days=7, seconds=1)
    else:
        shop.apx.ok("backup", tmp_path / "backup")
        shop.apx.home = tmp_path / "other-home"
        shop.apx.ok("restore", tmp_path / "backup")
    shop.apx.ok("apply")
    tap = shop.bot.tap(notice, "Order it")
    shop.serve()

    assert ("lapsed" in shop.bot.toasts[tap], shop.lines(), "Order it" in buttons(notice)) == (True, [], False)


def test_a_button_waits_out_an_unapplied_script_and_a_foreign_branch_and_survives_other_edits(shop):
    project = shop.project
    project.commit()
    notice = shop.notify()
    project.commit()
    approved = (project.folder / "order.sh").read_text()
    project.script("order.sh", "echo other >> orders")
    unapplied = shop.bot.tap(notice, "Order it")
    shop.serve()
    project.file("order.sh", approved)
    theirs = project.git(
        "-c", "user.email=other@example.com", "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Theirs"
    )
    project.git("switch", "--detach", theirs)
    foreign = shop.bot.tap(notice, "Order it")
    shop.serve()
    assert "changed since" in shop.bot.toasts[unapplied]
    assert ("will hear" in shop.bot.toasts[foreign], shop.lines()) == (False, [])

    project.git("switch", "main")
    project.script("check.sh", "true")
    project.routine("low-stock", **LOW_STOCK, pre="./check.sh")
    shop.apx.ok("apply")
    shop.bot.tap(notice, "Order it")
    assert "is done" in shop.serve()


def test_later_brings_a_notice_back_with_the_same_button(shop, clock):
    notice = shop.notify()
    order = buttons(notice)["Order it"]
    shop.bot.tap(notice, "Later")
    shop.serve()
    shop.bot.tap(notice, "Tomorrow 9:00")
    shop.serve()
    assert [each["at"] for each in shop.apx.json("remind")] == ["2027-01-05T09:00:00+00:00"]

    clock.set("2027-01-05T09:00:01")
    shop.serve()
    _, again = (message for message in shop.bot.messages if message["text"] == notice["text"])
    shop.bot.tap(again, "Order it")
    shop.bot.tap(notice, data=order)
    shop.serve()
    assert shop.lines() == [notice["text"]]


def test_not_useful_marks_the_run_tells_the_agent_and_offers_a_pause(shop, workspace):
    shop.model.script("The sky is blue.")
    notice = shop.notify("sky", prompt="Look.", memory=True)
    shop.bot.tap(notice, "Not useful")
    shop.serve()
    shop.bot.tap(notice, "Pause")
    shop.serve()
    shop.notify("sky", prompt="Look.", memory=True)

    assert workspace.ledger.rows("SELECT not_useful FROM runs ORDER BY id") == [(1,), (0,)]
    assert "The sky is blue." in shop.model.requests[-1].prompt.partition("as not useful")[2]
    assert workspace.routine("sky").paused_until > 0


def test_in_a_bundle_a_notice_with_buttons_comes_apart_whole_and_silently(shop, clock):
    long = "Order this. " * 1500
    shop.configure(budget={"daily_cap": 1, "quiet_hours": "off"})
    shop.project.routine("almonds", **LOW_STOCK | {"text": long}, schedule=soon(60))
    for name in ("bread", "milk"):
        shop.project.routine(name, action="message", text=f"Buy {name}.", schedule=soon(60))
    shop.apx.ok("apply")
    clock.advance(seconds=65)
    shop.work()

    *own, bundle = shop.bot.messages
    assert ("bread" in bundle["text"], "milk" in bundle["text"]) == (True, True)
    assert list(buttons(bundle)) == ["Later or Not useful…"]
    assert "".join(message["text"] for message in own).strip() == long.strip()
    assert [bool(buttons(message)) for message in own] == [False] * 4 + [True]
    assert [message.get("disable_notification") for message in shop.bot.messages] == [None] + [True] * 5


def test_a_channel_that_hears_nothing_says_where_to_answer(shop):
    shop.configure({"replies": False})
    shop.project.routine("low-stock", **LOW_STOCK)
    shop.apx.ok("apply")
    shop.apx.ok("routines", "run", "low-stock")

    (message,) = shop.bot.messages
    assert (message["text"].endswith("apx inbox press 1 'Order it'"), buttons(message)) == (True, {})


def test_only_readable_files_that_the_run_wrote_are_attached_with_secrets_masked(shop, tmp_path):
    shop.apx.ok("secrets", "set", "key", stdin="hunter2-hunter2")
    shop.project.file("reports/old.csv", "old")
    (tmp_path / "outside").write_text("private")
    pre = f"cd reports; echo a,hunter2-'hunter2' > new.csv; echo A=1 > app.env; ln -s {tmp_path}/outside link.csv"
    notice = shop.notify(action="message", text="Done.", pre=pre, attach=["reports/*"])

    ((name, content),) = shop.bot.files
    assert (name, content.startswith(b"a,"), b"hunter2" in content) == ("new.csv", True, False)
    assert "app.env` may hold credentials" in notice["text"]
    assert "link.csv` is a link that leads out" in notice["text"]
    shop.apx.ok("inbox", "save", shop.apx.json("inbox")[0]["id"], tmp_path / "saved")
    assert (tmp_path / "saved/new.csv").read_bytes() == content


@pytest.mark.parametrize("label", ["Approve", "not  useful", "x" * 41])
def test_a_label_that_could_mislead_is_refused(apx, project, label):
    project.routine("job", action="message", text="Hi", buttons={label: "true"})
    assert "job.yaml:" in apx("check").text
    assert apx("check").exit_code == 1


def test_a_reminder_comes_in_quiet_hours_and_a_day_alone_means_its_morning(shop, clock):
    shop.configure(budget={"quiet_hours": "22:00-10:00"})
    shop.apx.ok("remind", "tomorrow", "Call", "Ana")
    shop.apx.ok("remind", "friday", "17:00", "Pay", "rent")
    assert [(each["at"][11:16], each["text"]) for each in shop.apx.json("remind")][1] == ("17:00", "Pay rent")
    shop.apx.ok("remind", "--cancel", 2)
    assert "has passed" in shop.apx("remind", "yesterday", "Too late").err

    clock.set("2027-01-05T08:59")
    assert shop.serve() is None
    clock.set("2027-01-05T09:00:01")
    assert (shop.serve(), shop.apx.json("remind"), shop.model.requests) == ("Call Ana", [], [])


def test_the_plan_shows_a_buttons_command_its_script_and_a_change_of_order(apx, project):
    project.script("order.sh", "echo Ordered.")
    project.routine("job", action="message", text="Hi", buttons={"Order": "./order.sh", "Wait": "true"})
    plan = apx.ok("apply").out
    assert ("buttons.Order: ./order.sh" in plan, "+ echo Ordered." in plan) == (True, True)

    project.routine("job", action="message", text="Hi", buttons={"Wait": "true", "Order": "./order.sh"})
    assert "order of buttons: Order, Wait → Wait, Order" in apx("diff").out
