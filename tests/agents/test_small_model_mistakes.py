"""Mistakes that SmolLM2 1.7B made through llama.cpp, scripted."""

import pytest

from tests.support.models import Reply, call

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


@pytest.mark.parametrize("form", ["<tool_response>\n{}\n</tool_response>", "<tool_response>{}</tool_response>"])
def test_the_tags_that_a_server_puts_around_results_are_no_part_of_an_answer(agent, form):
    quiet = agent.run(Reply("<tool_response>", calls=[("list_files", {})]), form.format("SKIP"))
    spoken = agent.run(call("list_files"), form.format("flour,4"))

    assert (quiet.outcome, len(quiet.requests)) == ("ran", 2)
    assert spoken.output == "flour,4"


def test_an_answer_that_invents_calls_and_results_in_the_form_of_a_chats_list_is_not_sent(agent, apx):
    agent.run(call("list_files"), "Flour is low.")
    agent.model.script('call read_file: {"path": "orders.csv"}\nresult read_file: bread,pending', "I do not know.")

    apx.ok("inbox", "reply", "1", "And order 115?")

    assert "call list_files: {" in str(agent.model.requests[-1].body)
    assert apx.json("inbox")[0]["text"] == "I do not know."
