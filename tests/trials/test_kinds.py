"""Trials of each kind of routine, input and tool."""

import pytest

from apx.ledger.runs import Origin
from tests.support.agents import declare, plain, started
from tests.support.models import call
from tests.support.web import rss
from tests.trials.conftest import in_turn, snapshot, statuses


def assert_replays_the_same(apx, project, model, *runs):
    before = snapshot(apx, project.folder)
    model.requests.clear()
    assert statuses(apx) == ["same"] * len(runs)
    assert {each.prompt for each in model.requests} == {run.requests[0].prompt for run in runs}
    assert snapshot(apx, project.folder) == before


def test_a_feed_is_tried_on_its_new_items_and_replayed_without_a_fetch(agent, apx, project, model, site):
    agent.run(feed=site.put("/feed", rss("Old")))
    site.put("/feed", rss("Fresh", "Old"))
    model.script("News.")
    assert apx.json("routines", "try", "job")["verdict"] == "notice"
    run = agent.run_applied("News.")
    assert run.requests[0].prompt == model.requests[0].prompt
    site.requests.clear()
    assert_replays_the_same(apx, project, model, run)
    assert not site.requests


def test_a_page_is_tried_and_replayed_on_its_changes(agent, apx, project, model, site):
    first = agent.run("News.", page=site.put("/prices", b"<p>Flour 1</p>"))
    site.put("/prices", b"<p>Flour 2</p>")
    apx.ok("routines", "try", "job")
    assert "+ Flour 2" in model.requests[-1].prompt
    assert_replays_the_same(apx, project, model, first, agent.run_applied("News."))


@pytest.mark.parametrize("trigger", [{"webhook": "secret://hook"}, {"after": "first"}], ids=["webhook", "after"])
def test_a_body_is_replayed_and_a_try_gets_the_last_one(agent, apx, project, model, trigger):
    apx.ok("secrets", "set", "hook", stdin="hunter2hunter2")
    project.routine("first", action="shell", command="true")
    agent.apply(prompt="{{changes}} in {{pre_output}}", **trigger)
    assert "it got no input" in apx.ok("routines", "try", "job").out
    runs = [agent.run_applied("News.", body=body) for body in (b"two loaves", b"three loaves")]

    assert_replays_the_same(apx, project, model, *runs)
    project.routine("job", prompt="New: {{pre_output}}", **trigger)
    assert "the input of run 2" in apx.ok("routines", "try", "job").out
    assert "three loaves" in model.requests[-1].prompt


def test_a_prompt_that_now_needs_a_body_that_was_not_recorded_is_not_replayed(agent, apx, project):
    project.routine("first", action="shell", command="true")
    agent.apply(prompt="{{changes}}", after="first")
    agent.run_applied("News.", body=b"two loaves")
    project.routine("job", prompt="{{pre_output}}", after="first")

    assert statuses(apx) == ["input_changed"]


def test_a_team_update_is_tried_without_taking_the_notices_and_replayed_on_them(agent, apx, project, model):
    project.file(".apc/agents/buyer.md", "Buy things.")
    project.routine("stock", agent="buyer", prompt="Stock?")
    agent.apply(action="team", schedule="daily at 09:00")
    agent.run_applied("Flour is low.", routine_id="stock", origin=Origin.WEBHOOK)
    before = snapshot(apx, project.folder)

    assert "This update covers" in apx.json("routines", "try", "job")["text"]
    assert snapshot(apx, project.folder) == before
    run = agent.run_applied("Order flour.")
    assert "Flour is low." in run.requests[0].prompt
    assert_replays_the_same(apx, project, model, run)


@pytest.mark.parametrize(("entry", "tool"), [("order", "order"), ("shop.echo", "shop__echo")])
def test_a_proposal_counts_as_speaking_even_beside_skip(agent, apx, project, model, entry, tool):
    if entry != tool:
        declare(project, shop=plain(project))
    tools = {"commands": {"order": "touch ordered"}, "ask": [entry]}
    argument = "input" if entry == tool else "text"
    agent.run(in_turn(call(tool, **{argument: "flour"}), "SKIP"), tools=tools)
    project.routine("job", prompt="New.", tools=tools)
    before = snapshot(apx, project.folder)

    model.script(in_turn(call(tool, **{argument: "rye"}), "SKIP"), when="New.")
    assert statuses(apx) == ["same"]
    assert b"only proposes" in model.requests[-1].raw
    assert apx.json("routines", "try", "job")["verdict"] == "notice"
    model.script("SKIP", when="New.")
    assert statuses(apx) == ["quiet_now"]
    assert snapshot(apx, project.folder) == before


def test_tools_that_are_loaded_on_demand_are_tried_and_replayed(agent, apx, project, model, monkeypatch):
    monkeypatch.setattr("apx.agents.toolbox.MAX_SERVER_TOOL_BYTES", 10)
    declare(project, shop=plain(project))
    run = agent.run(in_turn(call("load_tools", names=["shop__echo"]), call("shop__echo", text="stock"), "News."))
    servers = started(project)

    assert statuses(apx) == ["same"]
    assert (model.requests[-1].results, started(project)) == (run.requests[-1].results, servers)
    assert apx.json("routines", "try", "job")["not_made"] == ['shop__echo {"text": "stock"}']
