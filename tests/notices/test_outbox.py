import asyncio
import sqlite3
import time

import pytest

from apx.errors import LedgerError
from apx.ledger import conditions, notices, runs
from apx.ledger.conditions import ConditionKind
from apx.ledger.runs import Origin, Outcome
from apx.notices import delivery, inbox
from apx.notices.channels import channel_problem
from apx.notices.inbox import Kind, NewNotice
from apx.notices.outbox import Outbox
from apx.notices.sender import send_directly
from apx.system import liveness
from apx.system.clock import DAY, HOUR, MINUTE
from tests.support.channels import HANG, HANG_UP, TelegramServer

DOWN = 503, b"Service Unavailable"


async def until(condition):
    async with asyncio.timeout(40):
        while not condition():
            await asyncio.sleep(0.01)


def start(notifier, name):
    return runs.claim(
        notifier.workspace.ledger, notifier.routine(name, "shell"), None, Origin.OWNER, "me", None, time.time()
    )


def fail(notifier, name, run_id):
    runs.finish(notifier.workspace.ledger, run_id, Outcome.FAILED, "", "No network", time.time())
    notifier.record(f"{name} failed", Kind.ALERT, routine=name)


def test_with_no_channel_notices_rest_in_the_inbox(notifier, apx):
    notifier.send("Order flour.\x1b[2J", routine="low-stock")

    (listed,) = apx.json("inbox")
    assert (listed["routine"], listed["state"], listed["made"]) == ("low-stock", "inbox", "2027-01-04T12:00:00+00:00")
    assert apx.ok("inbox").out == "1  Mon 4 Jan 12:00  home/low-stock  inbox\n    Order flour.\\x1b[2J\n"


def test_held_notices_say_why_and_until_when_and_then_go_as_one(notifier, telegram, clock, apx):
    notifier.send("First", routine="a")
    clock.shift(MINUTE)
    notifier.send("Second", routine="b", run_id=7)
    notifier.send("Third", routine="c")

    assert inbox.describe_deliveries(notifier.workspace, [7]) == {
        7: "held until Mon 4 Jan 12:30 (within 30m of the last message)"
    }
    assert apx.json("inbox", "--state", "held")[0]["until"] == "2027-01-04T12:30:00+00:00"
    assert notices.counts(notifier.workspace.ledger) == {"sent": 1, "held": 2}
    assert asyncio.run(Outbox(notifier.workspace, "me").step()) == time.time() + 29 * MINUTE

    clock.shift(29 * MINUTE)
    notifier.deliver()
    assert telegram.texts == ["First", "b · Mon 4 Jan 12:01\nSecond\n\nc · Mon 4 Jan 12:01\nThird"]
    assert apx.json("inbox", "budget")["used"] == 2
    assert apx.ok("inbox", "--json", "budget").out == apx.ok("inbox", "budget", "--json").out


def test_the_message_that_reaches_the_cap_says_so_and_the_rest_wait_for_the_morning(notifier, telegram, apx):
    notifier.configure(channels={"phone": telegram.config()}, budget={"daily_cap": 2, "spacing": "off"})
    for routine in "abc":
        notifier.send(routine, routine=routine)

    assert ["daily cap of 2" in text for text in telegram.texts] == [False, True]
    assert "held until Tue 5 Jan 07:30 (the daily cap of 2 is reached)" in apx.ok("inbox").out
    assert apx.ok("inbox", "budget").out.startswith("2 of 2 messages today. The next waits until Tue 5 Jan 07:30")


def test_one_routine_cannot_use_more_than_half_the_cap(notifier, telegram):
    notifier.configure(channels={"phone": telegram.config()}, budget={"daily_cap": 3, "spacing": "off"})
    for routine in "aaab":
        notifier.send("News", routine=routine)

    assert notifier.states() == ["sent", "sent", "held", "sent"]


def test_anchors_and_run_now_ignore_quiet_hours_and_alerts_wait_for_them_together(notifier, telegram, clock, apx):
    clock.shift(11 * HOUR)
    for kind in (Kind.ANCHOR, Kind.REQUESTED):
        notifier.send(kind, kind)
    for number in range(3):
        conditions.record(
            notifier.workspace.ledger, ConditionKind.CHANNEL, number, text=f"Trouble {number}", alert_at=time.time()
        )
        notifier.deliver()
    assert telegram.texts == ["anchor", "requested"]

    clock.shift(8.5 * HOUR)
    notifier.deliver()
    assert [text.count("Trouble") for text in telegram.texts] == [0, 0, 3]
    assert apx.json("inbox", "budget")["used"] == 0


def test_one_round_over_two_channels_counts_once(notifier, telegram, apx):
    with TelegramServer() as other:
        notifier.configure(channels={"phone": telegram.config(), "work": other.config()}, notify="phone")
        notifier.record("Home")
        notifier.send("Work", channel="work")

    assert (telegram.texts, other.texts, apx.json("inbox", "budget")["used"]) == (["Home"], ["Work"], 1)


@pytest.mark.parametrize(("action", "waits"), [("agent", True), ("shell", False)])
def test_a_notice_waits_two_minutes_at_most_for_runs_that_started_with_its_own(
    notifier, telegram, clock, action, waits
):
    ledger, now = notifier.workspace.ledger, time.time()
    quick = runs.claim(ledger, notifier.routine("quick"), now, Origin.SCHEDULE, "me", None, now)
    runs.claim(ledger, notifier.routine("slow", action), now, Origin.SCHEDULE, "me", None, now)
    runs.finish(ledger, quick, Outcome.NOTIFIED, "", None, now)
    notifier.record("Quick", run_id=quick)
    notifier.deliver_serving()

    assert notifier.states() == ["held" if waits else "sent"]
    clock.shift(2 * MINUTE)
    notifier.deliver_serving()
    assert telegram.texts == ["Quick"]


def test_runs_that_started_together_share_a_message(notifier, telegram):
    ledger, now = notifier.workspace.ledger, time.time()
    for run_id in [runs.claim(ledger, notifier.routine(name), now, Origin.SCHEDULE, "me", None, now) for name in "ab"]:
        runs.finish(ledger, run_id, Outcome.NOTIFIED, "", None, now)
        notifier.record(f"News {run_id}", run_id=run_id)
        notifier.deliver_serving()

    assert [text.count("News") for text in telegram.texts] == [2]


def test_failures_with_one_cause_share_a_message(notifier, telegram, clock):
    started = {name: start(notifier, name) for name in ("a", "b", "c", "backup")}
    for name, pause in (("a", 1), ("b", 5), ("c", 4)):
        fail(notifier, name, started[name])
        notifier.deliver_serving()
        clock.shift(pause)
    notifier.deliver_serving()

    assert [text.count("failed") for text in telegram.texts] == [3]


@pytest.mark.parametrize(("head_start", "wait"), [(HOUR, 0), (0, 2)])
def test_a_lone_alert_does_not_wait_for_a_long_run(notifier, telegram, clock, head_start, wait):
    start(notifier, "backup")
    clock.shift(head_start)
    fail(notifier, "site", start(notifier, "site"))
    clock.shift(wait)
    notifier.deliver_serving()

    assert telegram.texts == ["site failed"]


def test_an_alert_about_no_run_waits_for_none(notifier, telegram):
    start(notifier, "backup")
    conditions.record(notifier.workspace.ledger, ConditionKind.CONFIG, text="A file is invalid.", alert_at=time.time())
    notifier.deliver_serving()

    assert telegram.texts == ["A file is invalid."]


def test_without_serve_nothing_is_left_waiting_for_a_run_of_another_process(notifier, telegram):
    start(notifier, "backup")
    fail(notifier, "site", start(notifier, "site"))
    notifier.deliver()

    assert telegram.texts == ["site failed"]


def test_in_company_a_notice_names_its_project_unless_that_is_home(notifier, telegram, apx, project):
    project.routine("backup", action="message", text="Done.")
    apx.ok("apply")
    inbox.record(
        notifier.workspace,
        NewNotice("Done.", Kind.ORDINARY, notifier.workspace.routine("acme/backup").key),
        time.time(),
    )
    inbox.record(notifier.workspace, NewNotice("Done.", Kind.ORDINARY, notifier.routine("tidy")), time.time())
    notifier.deliver()

    assert telegram.texts == ["backup · acme · Mon 4 Jan 12:00\nDone.\n\ntidy · Mon 4 Jan 12:00\nDone."]


def test_a_proxy_variable_that_cannot_be_used_loses_nothing(notifier, telegram, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "nonsense://ana:hunter2@127.0.0.1")
    notice = notifier.send("News")

    assert (notice.state, notice.reason) == ("pending", "the proxy or certificate variables cannot be used: check them")


def test_a_channel_that_is_down_for_a_day_gives_one_message_when_it_returns(notifier, telegram, clock):
    telegram.outage = DOWN
    for hour in range(24):
        notifier.send(f"News {hour}", Kind.ANCHOR if hour % 6 == 0 else Kind.ORDINARY, routine=f"r{hour % 2}")
        clock.shift(HOUR)
    telegram.outage = None
    notifier.deliver()

    assert [text.count("News") for text in telegram.texts] == [24]
    assert set(notifier.states()) == {"sent"}


def test_retries_back_off_but_a_new_anchor_is_tried_at_once(notifier, telegram, clock):
    telegram.outage, waits = DOWN, []
    notice = notifier.send("News")
    for _ in range(8):
        waits.append(inbox.find(notifier.workspace, notice.id).until - time.time())
        clock.shift(waits[-1])
        notifier.deliver()
    assert waits == [5, 10, 20, 40, 80, 160, 300, 300]

    telegram.outage = None
    assert notifier.send("Take your pills.", Kind.ANCHOR).state == "sent"


def test_the_same_words_many_times_running_are_heard_once_with_the_count(notifier, telegram):
    for text in ("Down", "Down", "Up", "Down"):
        notifier.record(text, routine="site")
    notifier.deliver()

    assert telegram.texts[0].replace("site · Mon 4 Jan 12:00", "") == " · 2 times\nDown\n\n\nUp\n\n\nDown"


def test_a_hanging_channel_holds_up_neither_the_caller_nor_another_channel(notifier, telegram, monkeypatch):
    monkeypatch.setattr("apx.notices.outbox._GRACE_PERIOD", 0)

    async def serve(slow):
        outbox = Outbox(notifier.workspace, "me")
        notifier.record("To the slow one", channel="slow")
        await outbox.step()
        await until(lambda: slow.requests)
        notifier.record("To the phone")
        await outbox.step()
        await until(lambda: notifier.states() == ["pending", "sent"])
        await outbox.close()

    with TelegramServer() as slow:
        slow.script(HANG)
        notifier.configure(channels={"phone": telegram.config(), "slow": slow.config()}, notify="phone")
        asyncio.run(serve(slow))

    assert notifier.states() == ["unknown", "sent"]


def test_a_send_is_left_to_its_live_claimant_and_goes_again_marked_once_that_has_died(notifier, telegram):
    notifier.record("Order flour.")
    with liveness.register_process(notifier.workspace.home) as other:
        assert delivery.claim_due(notifier.workspace, other.name, time.time()).claims
        notifier.deliver()
        assert notifier.states() == ["pending"]
    notifier.deliver()

    assert telegram.texts == ["apx · Mon 4 Jan 12:00 · possibly repeated\nOrder flour."]


def test_an_outcome_that_cannot_be_written_is_kept_and_nothing_is_sent_twice(notifier, telegram):
    ledger = notifier.workspace.ledger

    async def serve():
        outbox = Outbox(notifier.workspace, "me")
        notifier.record("Order flour.")
        await outbox.step()
        ledger.execute("PRAGMA query_only = ON")
        with pytest.raises(LedgerError):
            await outbox.flush()
        await send_directly(notifier.workspace, notifier.workspace.config.default_channel, "The disk is full.")
        ledger.execute("PRAGMA query_only = OFF")
        await outbox.flush()

    asyncio.run(serve())
    assert (telegram.texts, notifier.states()) == (["Order flour.", "The disk is full."], ["sent"])


def test_a_step_with_nothing_new_needs_no_write_lock(notifier, telegram, clock):
    clock.shift(11 * HOUR)
    notifier.send("Held for the night")
    other = sqlite3.connect(notifier.workspace.ledger.path)
    other.execute("BEGIN IMMEDIATE")

    assert asyncio.run(Outbox(notifier.workspace, "me").step()) == time.time() + 8.5 * HOUR
    other.close()


def test_a_notice_for_a_channel_that_is_not_in_the_config_goes_to_the_default(notifier, telegram):
    notifier.send("Order flour.", channel="phnoe")

    assert "meant for `phnoe`, which is not in the config\nOrder flour." in telegram.texts[0]
    assert "Did you mean `phone`?" in channel_problem(notifier.workspace, "phnoe")


def test_notices_outlast_a_config_with_no_channel_and_a_secret_that_is_not_set(notifier, telegram, clock):
    notice_id = notifier.record("Order flour.")
    notifier.configure()
    notifier.deliver()
    notifier.configure(channels={"phone": telegram.config(token="secret://bot")})
    notifier.deliver()
    assert "apx secrets set bot" in inbox.find(notifier.workspace, notice_id).reason
    assert "apx secrets set bot" in channel_problem(notifier.workspace, None)

    notifier.workspace.secrets.set("bot", telegram.TOKEN)
    clock.shift(MINUTE)
    notifier.deliver()
    assert telegram.texts == ["Order flour."]


def test_the_default_channel_says_once_that_another_refuses(notifier, telegram):
    notifier.configure(channels={"phone": telegram.config(), "work": telegram.config(chat_id=9)}, notify="phone")
    for _ in range(2):
        notifier.send("News", Kind.ANCHOR, channel="work")

    assert [text.startswith("The channel `work` refuses") for text in telegram.texts] == [True]


def test_a_clock_that_was_a_year_ahead_silences_nothing(notifier, telegram, clock):
    notifier.configure(channels={"phone": telegram.config()}, budget={"daily_cap": 1})
    clock.shift(365 * DAY)
    notifier.send("Uses the cap")
    telegram.script(telegram.refusal(429, "Too Many Requests", retry_after=60))
    notifier.send("Meets an outage", Kind.ANCHOR)
    notifier.send("Is held")
    clock.shift(-365 * DAY)
    notifier.deliver()

    assert notifier.states() == ["sent"] * 3


def test_resend_sends_at_once_and_marks_what_may_have_come_before(notifier, telegram, apx):
    telegram.script(HANG_UP)
    notifier.send("Unknown")
    assert "apx inbox resend --failed" in apx.ok("channels", "test").err
    assert apx.ok("inbox", "resend", "--failed").out == "1  sent\n"
    held = notifier.send("Held")
    apx.ok("inbox", "resend", held.id)

    assert telegram.texts[2:] == ["apx · Mon 4 Jan 12:00 · possibly repeated\nUnknown", "Held"]
    assert "There is no notice" in apx("inbox", "resend", 1, 10**30).err
    assert notifier.states() == ["sent", "sent"]
    telegram.outage = DOWN
    assert apx("inbox", "resend", 1).exit_code == 1


def test_pruning_drops_only_what_was_delivered(notifier, telegram, monkeypatch):
    monkeypatch.setattr(notices, "MAX_NOTICES", 1)
    notifier.send("Sent")
    notifier.send("Held")
    telegram.script(HANG_UP)
    notifier.send("Unknown", Kind.ANCHOR)
    notifier.record("Newest")
    notices.prune(notifier.workspace.ledger, time.time() + 365 * DAY)

    assert notifier.states() == ["held", "unknown", "pending"]
