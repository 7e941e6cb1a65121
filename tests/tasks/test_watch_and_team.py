"""The two actions and the secretary, through `apx serve --once`, a scripted model and a loopback Telegram."""

import signal
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
import time_machine

from apx.daemon.once import serve_once
from apx.notices.inbox import Kind, NewNotice, record
from apx.runs.context import SharedProcesses
from apx.system.clock import DAY, HOUR
from apx.workspace import Workspace
from tests.support import agents
from tests.support.models import call, error

MONDAY_MORNING = datetime(2027, 1, 4, 8, tzinfo=UTC)


@pytest.fixture(autouse=True)
def clock():
    with time_machine.travel(MONDAY_MORNING) as traveller:
        yield traveller


@pytest.fixture
def serve_after(clock, monkeypatch):
    """Moves the clock and does what `apx serve --once` does, with the worker that the agents' tests keep warm."""
    loop, worker = agents.shared_worker()
    monkeypatch.setattr(SharedProcesses, "worker", worker)

    def serve_after(seconds):
        clock.shift(seconds)
        with closing(Workspace.open()) as workspace:
            loop.run_until_complete(serve_once(workspace))
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.remove_signal_handler(number)

    return serve_after


@pytest.fixture
def team(apx, project, telegram, workspace):
    """A team routine, and a way to park an agent's notice without the cost of its run."""
    apx.configure(channels={"phone": telegram.config()}, budget="off")
    project.routine("stock", prompt="Look.")
    project.routine("team", action="team", schedule="every 4h")
    apx.ok("apply")

    def report(text, kind=Kind.ORDINARY):
        record(workspace, NewNotice(text, kind, workspace.routine("stock").key, parkable=True), time.time())

    return report


def states(apx):
    return [notice["state"] for notice in reversed(apx.json("inbox"))]


def test_a_watch_asks_once_about_what_is_new_and_loses_it_to_no_failure(apx, project, model, telegram, serve_after):
    apx.configure(models={"default": model.config()}, channels={"phone": telegram.config()})
    project.routine("watch", action="watch", schedule="every 2h", prompt="Be brief.", alert=False)
    apx.ok("apply")
    serve_after(2 * HOUR)
    assert not model.requests

    apx.ok("tasks", "add", "Pay the rent", "--due", "yesterday")
    model.script(error(400), "The rent is late.")
    telegram.script(telegram.refusal(429, "Too Many Requests", retry_after=3 * HOUR))
    for _ in range(3):
        serve_after(2 * HOUR)
    assert (states(apx), len(telegram.requests)) == (["pending"], 1)

    serve_after(2 * HOUR)
    assert apx.outcomes("watch") == ["skipped", "failed", "notified", "skipped", "skipped"]
    assert telegram.texts == ["The rent is late."]
    assert model.requests == model.asked("Pay the rent") == model.asked("Be brief.")
    assert len(model.requests) == 2


def test_with_no_model_a_watch_sends_a_plain_list_and_a_dry_run_marks_nothing(apx, project):
    project.routine("watch", action="watch")
    apx.ok("apply")
    apx.ok("tasks", "add", "Pay the rent", "--due", "yesterday")
    apx.ok("tasks", "add", "Quote", "--due", "tomorrow", "--person", "Ana", "--owed-by", "them")
    assert "Pay the rent" in apx.ok("routines", "run", "watch", "--dry-run").out
    apx.ok("routines", "run", "watch")

    assert apx.notices() == [
        "Overdue:\n- #1 Pay the rent (acme; overdue, was due Sun 3 Jan)\n\n"
        "Coming due:\n- #2 Quote (acme; Ana owes you; due Tue 5 Jan)"
    ]


def test_the_secretary_opens_the_day_and_tells_the_teams_news_in_one_message(
    apx, project, model, telegram, serve_after
):
    apx.configure(models={"default": model.config()}, channels={"phone": telegram.config()}, budget="off")
    apx.ok("init", "--secretary")
    project.file(".apc/agents/tomas.md", "You mind the shop.")
    for name in ("stock", "orders"):
        project.routine(name, agent="tomas", prompt=f"Check {name}.", schedule="daily at 12:15")
        model.script(f"News of {name}.", when=f"Check {name}.")
    apx.ok("apply", apx.home / "home")
    apx.ok("apply")
    apx.ok("tasks", "add", "Call the bank", "--due", "today")
    model.script(call("task_list"), lambda request: request.results[0].splitlines()[1], when="start the day")
    model.script("Stock and orders need you.", when="other agents")

    serve_after(4 * HOUR)
    assert telegram.texts == ["#1 Call the bank (acme; due Mon 4 Jan)"]
    assert (apx.outcomes("team-updates"), apx.outcomes("watch")[-1], len(model.requests)) == (["skipped"], "skipped", 2)

    serve_after(HOUR)
    assert states(apx) == ["sent", "parked", "parked"]

    serve_after(3 * HOUR)
    (asked,) = model.asked("other agents")
    assert all(f"News of {name}." in asked.prompt for name in ("stock", "orders"))
    assert telegram.texts[1].startswith("Stock and orders need you.")
    assert (len(telegram.texts), states(apx)) == (2, ["sent"] * 4)


def test_an_update_names_a_notice_that_its_model_left_out(apx, team, model, telegram, serve_after):
    apx.configure(models={"default": model.config()}, channels={"phone": telegram.config()})
    model.script("All quiet.")
    team("The freezer is at 9 degrees.")
    serve_after(4 * HOUR)

    assert telegram.texts[0].startswith("All quiet.")
    assert telegram.texts[0].endswith("stock: The freezer is at 9 degrees.")


def test_the_plan_says_whose_notices_will_wait_for_a_team_update(apx, project):
    project.file(".apc/agents/tomas.md", "You mind the shop.")
    project.routine("team", action="team", schedule="every 4h")
    assert "wait for this update" in apx.ok("apply").out
    project.routine("stock", agent="tomas", prompt="Look.")
    project.routine("pills", agent="tomas", prompt="Look.", anchor=True)
    project.routine("own", prompt="Look.")

    assert apx("diff").out.count("wait for the next team update") == 1


@pytest.mark.parametrize("letdown", ["skip", "failure", "hang"])
def test_a_team_update_whose_model_lets_it_down_sends_the_plain_list(
    apx, project, team, model, telegram, serve_after, letdown
):
    keys = {"skip": {}, "failure": {"model": "not-in-the-config"}, "hang": {"timeout": "1s"}}[letdown]
    project.routine("team", action="team", schedule="every 4h", **keys)
    apx.configure(models={"default": model.config()}, channels={"phone": telegram.config()})
    model.script(model.hang if letdown == "hang" else "SKIP")
    team("Order **flour**.")
    serve_after(4 * HOUR)

    assert telegram.texts[0].startswith("stock · acme · Mon 4 Jan 08:00\nOrder flour.")
    assert ("the model failed" in telegram.texts[0]) == (letdown != "skip")
    assert states(apx) == ["sent", "sent"]


def test_told_notices_share_the_fate_of_their_update_and_are_told_once(apx, project, team, telegram, serve_after):
    project.routine("second-team", action="team", schedule="every 4h")
    apx.ok("apply")
    team("Order flour.")
    telegram.outage = 503, b""
    serve_after(4 * HOUR)
    assert states(apx) == ["pending", "pending"]

    telegram.outage = None
    serve_after(4 * HOUR)
    assert (states(apx), [text.count("flour") for text in telegram.texts]) == (["sent", "sent"], [1])


@pytest.mark.parametrize("command", [("routines", "off"), ("routines", "rm"), ("pause",)])
def test_parked_notices_are_released_when_no_team_update_is_to_come(apx, team, telegram, serve_after, command):
    team("Order flour.")
    serve_after(0)
    assert "parked for the next team update, until Tue 5 Jan 08:00 at most" in apx.ok("inbox").out

    apx.ok(*command, "team")
    serve_after(0)
    assert telegram.texts == ["Order flour."]


def test_a_notice_is_parked_for_a_day_at_most_and_an_anchor_never(apx, project, team, telegram, serve_after):
    project.routine("team", action="team", schedule="every 2 weeks")
    apx.ok("apply")
    team("Order flour.")
    team("Take your pills.", Kind.ANCHOR)
    serve_after(DAY - HOUR)
    assert telegram.texts == ["Take your pills."]

    serve_after(HOUR + 60)
    assert telegram.texts[1:] == ["Order flour."]
