import asyncio
import sqlite3
import subprocess
import sys
import time

import pytest

from apx.errors import LedgerError
from apx.ledger import conditions, notices, runs
from apx.ledger.runs import Origin, Outcome
from apx.notices import delivery, inbox
from apx.notices import outbox as outbox_module
from apx.notices.channels import channel_problem
from apx.notices.inbox import Kind, NewNotice
from apx.notices.outbox import Outbox, send_to_default_channel
from apx.system import liveness
from apx.system.clock import DAY, HOUR, MINUTE
from tests.support.channels import HANG, HANG_UP, TelegramServer

DOWN = 503, b"Service Unavailable"


async def until(condition):
    async with asyncio.timeout(40):
        while not condition():
            await asyncio.sleep(0.01)


def start(desk, name):
    return runs.claim(desk.workspace.ledger, desk.routine(name, "shell"), None, Origin.OWNER, "me", None, time.time())


def fail(desk, name, run_id):
    runs.finish(desk.workspace.ledger, run_id, Outcome.FAILED, "", "No network", time.time())
    desk.note(f"{name} failed", Kind.ALERT, routine=name)


def test_with_no_channel_notices_rest_in_the_inbox(desk, apx):
    desk.tell("Order flour.\x1b[2J", routine="low-stock")

    (listed,) = apx.json("inbox")
    assert (listed["routine"], listed["state"], listed["made"]) == ("low-stock", "inbox", "2027-01-04T12:00:00+00:00")
    assert apx.ok("inbox").out == "1  Mon 4 Jan 12:00  home/low-stock  inbox\n    Order flour.\\x1b[2J\n"


def test_held_notices_say_why_and_until_when_and_then_go_as_one(desk, telegram, clock, apx):
    desk.tell("First", routine="a")
    clock.shift(MINUTE)
    desk.tell("Second", routine="b", run_id=7)
    desk.tell("Third", routine="c")

    assert inbox.describe_deliveries(desk.workspace, [7]) == {
        7: "held until Mon 4 Jan 12:30 (within 30m of the last message)"
    }
    assert apx.json("inbox", "--state", "held")[0]["until"] == "2027-01-04T12:30:00+00:00"
    assert inbox.counts(desk.workspace) == {"sent": 1, "held": 2}
    assert asyncio.run(Outbox(desk.workspace, "me").step()) == time.time() + 29 * MINUTE

    clock.shift(29 * MINUTE)
    desk.deliver()
    assert telegram.texts == ["First", "b · Mon 4 Jan 12:01\nSecond\n\nc · Mon 4 Jan 12:01\nThird"]
    assert apx.json("inbox", "budget")["used"] == 2
    assert apx.ok("inbox", "--json", "budget").out == apx.ok("inbox", "budget", "--json").out


def test_the_message_that_reaches_the_cap_says_so_and_the_rest_wait_for_the_morning(desk, telegram, apx):
    desk.configure(channels={"phone": telegram.config()}, budget={"daily_cap": 2, "spacing": "off"})
    for routine in "abc":
        desk.tell(routine, routine=routine)

    assert ["daily cap of 2" in text for text in telegram.texts] == [False, True]
    assert "held until Tue 5 Jan 07:30 (the daily cap of 2 is reached)" in apx.ok("inbox").out
    assert apx.ok("inbox", "budget").out.startswith("2 of 2 messages today. The next waits until Tue 5 Jan 07:30")


def test_one_routine_cannot_use_more_than_half_the_cap(desk, telegram):
    desk.configure(channels={"phone": telegram.config()}, budget={"daily_cap": 3, "spacing": "off"})
    for routine in "aaab":
        desk.tell("News", routine=routine)

    assert desk.states() == ["sent", "sent", "held", "sent"]


def test_anchors_and_run_now_ignore_quiet_hours_and_alerts_wait_for_them_together(desk, telegram, clock, apx):
    clock.shift(11 * HOUR)
    for kind in (Kind.ANCHOR, Kind.REQUESTED):
        desk.tell(kind, kind)
    for number in range(3):
        conditions.record(desk.workspace.ledger, f"trouble:{number}", f"Trouble {number}", time.time())
        desk.deliver()
    assert telegram.texts == ["anchor", "requested"]

    clock.shift(8.5 * HOUR)
    desk.deliver()
    assert [text.count("Trouble") for text in telegram.texts] == [0, 0, 3]
    assert apx.json("inbox", "budget")["used"] == 0


def test_one_round_over_two_channels_counts_once(desk, telegram, apx):
    with TelegramServer() as other:
        desk.configure(channels={"phone": telegram.config(), "work": other.config()}, notify="phone")
        desk.note("Home")
        desk.tell("Work", channel="work")

    assert (telegram.texts, other.texts, apx.json("inbox", "budget")["used"]) == (["Home"], ["Work"], 1)


@pytest.mark.parametrize(("action", "waits"), [("agent", True), ("shell", False)])
def test_a_notice_waits_two_minutes_at_most_for_runs_that_started_with_its_own(desk, telegram, clock, action, waits):
    ledger, now = desk.workspace.ledger, time.time()
    quick = runs.claim(ledger, desk.routine("quick"), now, Origin.SCHEDULE, "me", None, now)
    runs.claim(ledger, desk.routine("slow", action), now, Origin.SCHEDULE, "me", None, now)
    runs.finish(ledger, quick, Outcome.NOTIFIED, "", None, now)
    desk.note("Quick", run_id=quick)
    desk.look()

    assert desk.states() == ["held" if waits else "sent"]
    clock.shift(2 * MINUTE)
    desk.look()
    assert telegram.texts == ["Quick"]


def test_runs_that_started_together_share_a_message(desk, telegram):
    ledger, now = desk.workspace.ledger, time.time()
    for run_id in [runs.claim(ledger, desk.routine(name), now, Origin.SCHEDULE, "me", None, now) for name in "ab"]:
        runs.finish(ledger, run_id, Outcome.NOTIFIED, "", None, now)
        desk.note(f"News {run_id}", run_id=run_id)
        desk.look()

    assert [text.count("News") for text in telegram.texts] == [2]


def test_failures_with_one_cause_share_a_message(desk, telegram, clock):
    started = {name: start(desk, name) for name in ("a", "b", "c", "backup")}
    for name, pause in (("a", 1), ("b", 5), ("c", 4)):
        fail(desk, name, started[name])
        desk.look()
        clock.shift(pause)
    desk.look()

    assert [text.count("failed") for text in telegram.texts] == [3]


@pytest.mark.parametrize(("head_start", "wait"), [(HOUR, 0), (0, 2)])
def test_a_lone_alert_does_not_wait_for_a_long_run(desk, telegram, clock, head_start, wait):
    start(desk, "backup")
    clock.shift(head_start)
    fail(desk, "site", start(desk, "site"))
    clock.shift(wait)
    desk.look()

    assert telegram.texts == ["site failed"]


def test_an_alert_about_no_run_waits_for_none(desk, telegram):
    start(desk, "backup")
    conditions.record(desk.workspace.ledger, "trouble", "A file is invalid.", time.time())
    desk.look()

    assert telegram.texts == ["A file is invalid."]


def test_without_serve_nothing_is_left_waiting_for_a_run_of_another_process(desk, telegram):
    start(desk, "backup")
    fail(desk, "site", start(desk, "site"))
    desk.deliver()

    assert telegram.texts == ["site failed"]


def test_in_company_a_notice_names_its_project_unless_that_is_home(desk, telegram, apx, project):
    project.routine("backup", action="message", text="Done.")
    apx.ok("apply")
    inbox.record(
        desk.workspace, NewNotice("Done.", Kind.ORDINARY, desk.workspace.routine("acme/backup").key), time.time()
    )
    inbox.record(desk.workspace, NewNotice("Done.", Kind.ORDINARY, desk.routine("tidy")), time.time())
    desk.deliver()

    assert telegram.texts == ["backup · acme · Mon 4 Jan 12:00\nDone.\n\ntidy · Mon 4 Jan 12:00\nDone."]


def test_a_proxy_variable_that_cannot_be_used_loses_nothing(desk, telegram, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "nonsense://ana:hunter2@127.0.0.1")
    notice = desk.tell("News")

    assert (notice.state, notice.reason) == ("pending", "the proxy or certificate variables cannot be used: check them")


def test_a_channel_that_is_down_for_a_day_gives_one_message_when_it_returns(desk, telegram, clock):
    telegram.outage = DOWN
    for hour in range(24):
        desk.tell(f"News {hour}", Kind.ANCHOR if hour % 6 == 0 else Kind.ORDINARY, routine=f"r{hour % 2}")
        clock.shift(HOUR)
    telegram.outage = None
    desk.deliver()

    assert [text.count("News") for text in telegram.texts] == [24]
    assert set(desk.states()) == {"sent"}


def test_retries_back_off_but_a_new_anchor_is_tried_at_once(desk, telegram, clock):
    telegram.outage, waits = DOWN, []
    notice = desk.tell("News")
    for _ in range(8):
        waits.append(inbox.find(desk.workspace, notice.id).until - time.time())
        clock.shift(waits[-1])
        desk.deliver()
    assert waits == [5, 10, 20, 40, 80, 160, 300, 300]

    telegram.outage = None
    assert desk.tell("Take your pills.", Kind.ANCHOR).state == "sent"


def test_the_same_words_many_times_running_are_heard_once_with_the_count(desk, telegram):
    for text in ("Down", "Down", "Up", "Down"):
        desk.note(text, routine="site")
    desk.deliver()

    assert telegram.texts[0].replace("site · Mon 4 Jan 12:00", "") == " · 2 times\nDown\n\n\nUp\n\n\nDown"


def test_a_hanging_channel_holds_up_neither_the_caller_nor_another_channel(desk, telegram, monkeypatch):
    monkeypatch.setattr(outbox_module, "_GRACE_PERIOD", 0)

    async def serve(slow):
        outbox = Outbox(desk.workspace, "me")
        desk.note("To the slow one", channel="slow")
        await outbox.step()
        await until(lambda: slow.requests)
        desk.note("To the phone")
        await outbox.step()
        await until(lambda: desk.states() == ["pending", "sent"])
        await outbox.close()

    with TelegramServer() as slow:
        slow.script(HANG)
        desk.configure(channels={"phone": telegram.config(), "slow": slow.config()}, notify="phone")
        asyncio.run(serve(slow))

    assert desk.states() == ["unknown", "sent"]


@pytest.mark.parametrize("mishap", [HANG_UP, TelegramServer.refusal(403, "Forbidden")])
def test_unknown_and_failed_notices_ride_with_the_next_message_once_and_marked(desk, telegram, mishap):
    telegram.script(mishap, DOWN, mishap)
    for text in ("First", "Second", "Third", "Fourth"):
        desk.tell(text, Kind.ANCHOR)

    assert [request["text"].count("First") for request in telegram.requests] == [1, 1, 1, 0]
    assert "possibly repeated\nFirst" in telegram.requests[2]["text"]
    assert desk.states()[1:] == ["sent"] * 3
    assert desk.states()[0] in ("failed", "unknown")


def test_a_send_is_left_to_its_live_claimant_and_is_unknown_once_that_has_died(desk, telegram):
    desk.note("Order flour.")
    with liveness.register_process(desk.workspace.home) as other:
        assert delivery.claim_due(desk.workspace, other.name, time.time()).claims
        desk.deliver()
        assert desk.states() == ["pending"]
    desk.deliver()

    assert (desk.states(), telegram.requests) == (["unknown"], [])


def test_an_outcome_that_cannot_be_written_is_kept_and_nothing_is_sent_twice(desk, telegram):
    ledger = desk.workspace.ledger

    async def serve():
        outbox = Outbox(desk.workspace, "me")
        desk.note("Order flour.")
        await outbox.step()
        ledger.execute("PRAGMA query_only = ON")
        with pytest.raises(LedgerError):
            await outbox.flush()
        assert await send_to_default_channel(desk.workspace, "The disk is full.")
        ledger.execute("PRAGMA query_only = OFF")
        await outbox.flush()

    asyncio.run(serve())
    assert (telegram.texts, desk.states()) == (["Order flour.", "The disk is full."], ["sent"])


def test_a_step_with_nothing_new_needs_no_write_lock(desk, telegram, clock):
    clock.shift(11 * HOUR)
    desk.tell("Held for the night")
    other = sqlite3.connect(desk.workspace.ledger.path)
    other.execute("BEGIN IMMEDIATE")

    assert asyncio.run(Outbox(desk.workspace, "me").step()) == time.time() + 8.5 * HOUR
    other.close()


def test_a_notice_for_a_channel_that_is_not_in_the_config_goes_to_the_default(desk, telegram):
    desk.tell("Order flour.", channel="phnoe")

    assert "meant for `phnoe`, which is not in the config\nOrder flour." in telegram.texts[0]
    assert "Did you mean `phone`?" in channel_problem(desk.workspace, "phnoe")


def test_notices_outlast_a_config_with_no_channel_and_a_secret_that_is_not_set(desk, telegram, clock):
    notice_id = desk.note("Order flour.")
    desk.configure()
    desk.deliver()
    desk.configure(channels={"phone": telegram.config(token="secret://bot")})
    desk.deliver()
    assert "apx secrets set bot" in inbox.find(desk.workspace, notice_id).reason
    assert "apx secrets set bot" in channel_problem(desk.workspace, None)

    desk.workspace.secrets.set("bot", telegram.TOKEN)
    clock.shift(MINUTE)
    desk.deliver()
    assert telegram.texts == ["Order flour."]


def test_the_default_channel_says_once_that_another_refuses(desk, telegram):
    desk.configure(channels={"phone": telegram.config(), "work": telegram.config(chat_id=9)}, notify="phone")
    for _ in range(2):
        desk.tell("News", Kind.ANCHOR, channel="work")

    assert [text.startswith("The channel `work` refuses") for text in telegram.texts] == [True]


def test_a_clock_that_was_a_year_ahead_silences_nothing(desk, telegram, clock):
    desk.configure(channels={"phone": telegram.config()}, budget={"daily_cap": 1})
    clock.shift(365 * DAY)
    desk.tell("Uses the cap")
    telegram.script(telegram.refusal(429, "Too Many Requests", retry_after=60))
    desk.tell("Meets an outage", Kind.ANCHOR)
    desk.tell("Is held")
    clock.shift(-365 * DAY)
    desk.deliver()

    assert desk.states() == ["sent"] * 3


def test_resend_sends_at_once_and_marks_what_may_have_come_before(desk, telegram, apx):
    telegram.script(HANG_UP)
    desk.tell("Unknown")
    assert "apx inbox resend --failed" in apx.ok("channels", "test").err
    assert apx.ok("inbox", "resend", "--failed").out == "1  sent\n"
    held = desk.tell("Held")
    apx.ok("inbox", "resend", held.id)

    assert telegram.texts[2:] == ["apx · Mon 4 Jan 12:00 · possibly repeated\nUnknown", "Held"]
    assert "There is no notice" in apx("inbox", "resend", 1, 10**30).err
    assert desk.states() == ["sent", "sent"]
    telegram.outage = DOWN
    assert apx("inbox", "resend", 1).exit_code == 1


def test_pruning_drops_only_what_was_delivered(desk, telegram, monkeypatch):
    monkeypatch.setattr(notices, "MAX_NOTICES", 1)
    desk.tell("Sent")
    desk.tell("Held")
    telegram.script(HANG_UP)
    desk.tell("Unknown", Kind.ANCHOR)
    desk.note("Newest")
    notices.prune(desk.workspace.ledger, time.time() + 365 * DAY)

    assert desk.states() == ["held", "unknown", "pending"]


def test_the_listings_load_nothing_heavy():
    heavy = {"apx.spec", "yaml", "asyncio", "httpx2", "markdown_it", "croniter"}
    program = f"import sys; from apx.cli import run; run(['inbox']); run(['tasks']); print({heavy} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("set()\n")
