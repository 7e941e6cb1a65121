"""A model that is stuck, as SmolLM2 1.7B was through llama.cpp, is stopped."""

import pytest

from tests.support.models import call

ORDER_STATUS = {"commands": {"order_status": 'echo "No such order: $APX_INPUT" >&2; exit 2'}}
WRONG_CALL = call("order_status", input="order_114")


def test_a_model_that_keeps_repeating_a_failed_call_is_stopped_with_the_reason(agent):
    run = agent.run(WRONG_CALL, tools=ORDER_STATUS)

    assert (run.outcome, len(run.requests)) == ("failed", 3)
    assert "same call to `order_status` 3 times" in run.error
    assert "No such order: order_114" in run.error


def test_a_model_that_keeps_adding_one_task_is_told_that_it_is_open_and_then_stopped(agent, apx):
    run = agent.run(call("task_create", title="Order flour"))

    results = [step.text.partition(":")[0] for step in run.steps if step.kind == "result"]
    assert (run.outcome, results) == ("failed", ["Created", *["Already open"] * 3])
    assert len(apx.json("tasks")) == 1


def test_a_model_that_keeps_making_one_proposal_is_stopped(agent):
    run = agent.run(call("refund", input="114"), tools={"commands": {"refund": "true"}, "ask": ["refund"]})

    assert (run.outcome, len(run.requests)) == ("failed", 4)


def test_the_fallback_takes_over_from_a_model_that_repeats_a_failed_call(agent):
    agent.configure(models={"default": agent.model.config(fallback="big"), "big": agent.model.config(name="big")})

    run = agent.run(*[WRONG_CALL] * 3, "There is no such order.", tools=ORDER_STATUS)

    assert (run.output, run.requests[-1].body["model"]) == ("There is no such order.", "big")


@pytest.mark.parametrize(
    "calls",
    [
        [call("deploy_status")] * 4,
        [call("read_file", path=name) for name in "abc"],
        [call("read_file", path="a"), call("list_files")] * 3,
    ],
    ids=["polling", "trying others", "working in between"],
)
def test_a_model_that_is_not_stuck_goes_on(agent, calls):
    assert agent.run(*calls, "Deployed.", tools={"commands": {"deploy_status": "echo pending"}}).output == "Deployed."
