"""What becomes of a webhook's delivery, or of what `after` hands on, when its run does not deal with it."""

import time

import pytest

from apx.daemon.prune import prune
from apx.ledger import requests
from apx.scheduler import webhooks
from apx.system.clock import DAY
from tests.support.models import call, error

SAVE = 'echo "$APX_PRE_OUTPUT" >> orders'


@pytest.fixture
def hook(apx, project):
    apx.ok("secrets", "set", "hook", stdin="a long shared secret")

    def hook(**keys):
        project.routine("orders", webhook="secret://hook", **keys)
        apx.ok("apply")

    return hook


@pytest.fixture
def deliver(apx, workspace):
    def deliver(body="rye", delivery="one"):
        headers = webhooks.WebhookHeaders("a long shared secret", "", delivery, is_ping=False)
        found = webhooks.check_headers(workspace, "acme/orders", headers)
        result = webhooks.accept(workspace, found, headers, body.encode(), time.time())
        apx.ok("serve", "--once")
        return result.name.lower()

    return deliver


def test_a_delivery_that_failed_before_its_action_can_be_sent_again_until_it_works(hook, deliver, apx, project):
    hook(pre="cat - prices", action="shell", command=SAVE)
    assert deliver() == deliver() == "accepted"
    project.file("prices", ": 3")

    assert (deliver(), deliver()) == ("accepted", "repeat")

    assert apx.outcomes("orders") == ["failed", "failed", "ran"]
    assert (project.folder / "orders").read_text() == "rye: 3\n"
    assert apx("runs", "retry", 1).exit_code == 1


@pytest.mark.parametrize(("calls", "again"), [([], "accepted"), ([call("refund", input="114")], "repeat")])
def test_an_agents_failed_delivery_can_be_sent_again_only_if_it_called_no_tool(hook, deliver, apx, model, calls, again):
    apx.configure(models={"default": model.config()})
    hook(prompt="Refund?", tools={"commands": {"refund": "true"}})
    model.script(*calls, error(400), "Done")
    deliver()

    assert apx.outcomes("orders") == ["failed"]
    assert deliver() == again


@pytest.mark.parametrize(
    "keys",
    [
        {"action": "shell", "command": "false"},
        {"action": "message", "text": "Got it", "post": "false"},
        {"action": "message", "text": "Unused", "pre": "exit 2", "call": "never"},
    ],
)
def test_a_resend_does_not_repeat_what_may_have_had_effects(hook, deliver, apx, keys):
    hook(**keys)

    assert (deliver(), deliver()) == ("accepted", "repeat")
    assert apx.outcomes("orders") == ["failed"]


def test_the_owner_runs_a_failed_delivery_again_with_its_body_until_it_works(hook, deliver, apx, project):
    hook(action="shell", command=f"test -e mended\n{SAVE}")
    deliver()
    assert "`apx runs retry 1`" in apx.notices()[0]
    assert "apx runs retry 1" in apx.ok("runs", "show", 1).out
    assert apx("runs", "retry", 1).exit_code == 1
    project.file("mended", "")

    assert apx.json("runs", "retry", 2)["outcome"] == "ran"

    assert (project.folder / "orders").read_text() == "rye\n"
    assert ["has no input" in apx("runs", "retry", run).err for run in (1, 2, 3)] == [True] * 3


def test_retrying_the_run_that_an_alert_named_points_to_the_one_that_has_its_input_now(hook, deliver, apx):
    hook(pre="exit 2", action="shell", command=SAVE)
    deliver()
    deliver()

    refusal = apx("runs", "retry", 1).err

    assert "can be retried: 2." in refusal
    assert "Running" not in refusal


@pytest.mark.parametrize("pre", ["cat", "exit 2"])
def test_a_resend_does_not_repeat_the_owners_retry(hook, deliver, apx, pre):
    hook(pre="exit 2", action="shell", command=SAVE)
    deliver()
    hook(pre=pre, action="shell", command=SAVE)
    apx("runs", "retry", 1)

    assert deliver() == "repeat"


def test_bodies_are_kept_for_thirty_days_and_only_so_many_bytes(hook, deliver, apx, workspace, monkeypatch):
    monkeypatch.setattr(requests, "_MAX_KEPT_BYTES", 6)
    hook(action="shell", command="false")
    for name in "abc":
        deliver(delivery=name)

    prune(workspace, time.time() + 29 * DAY)
    assert ["retry" in apx.ok("runs", "show", run).out for run in (1, 2, 3)] == [False, True, True]
    prune(workspace, time.time() + 31 * DAY)
    assert "retry" not in apx.ok("runs", "show", 3).out


def test_a_body_that_is_cut_alerts_and_is_kept_for_a_narrower_pre(hook, deliver, apx):
    hook(action="message", text="{{pre_output}}")
    deliver("x\n" * 20_000 + "refund\n" + "x\n" * 20_000)
    assert "`apx runs retry 1`" in apx.notices()[-1]
    hook(action="message", pre="grep refund", text="{{pre_output}}")

    assert apx.ok("runs", "retry", 1).out.startswith("refund\n")


@pytest.fixture
def follower(apx, project):
    project.routine("backup", action="shell", command='echo "night $APX_RUN"')
    project.routine("report", after="backup", action="message", text="Saved {{pre_output}}")
    apx.ok("apply")


def test_a_follower_that_a_pause_overtakes_alerts_once_and_can_be_run_later(follower, apx):
    for _ in range(2):
        apx.ok("routines", "run", "backup")
    apx.ok("pause", "report")
    apx.ok("serve", "--once")

    [alert] = apx.notices()
    assert alert.startswith("acme/report was paused")
    assert apx.ok("runs", "retry", 3).out.startswith("Saved night 1\n")


def test_a_follower_that_falls_too_far_behind_alerts_once_for_each_backlog(follower, apx, monkeypatch):
    monkeypatch.setattr(requests, "MAX_WAITING", 1)
    for backlogs in (1, 2):
        for _ in range(3):
            apx.ok("routines", "run", "backup")
        apx.ok("serve", "--once")
        assert sum("is not keeping up" in text for text in apx.notices()) == backlogs

    assert apx.outcomes("report") == ["missed", "missed", "notified"] * 2
    assert apx.ok("runs", "retry", 3).out.startswith("Saved night 2\n")
