"""A model may repeat a call, since it may be waiting for the result to change. `max_steps` ends one that is stuck."""

from tests.support.models import call


def test_a_model_that_keeps_adding_one_task_is_told_that_it_is_open(agent, apx):
    run = agent.run(*[call("task_create", title="Order flour")] * 3, "Added.")

    results = [step.text.partition(":")[0] for step in run.steps if step.kind == "result"]
    assert results == ["Created", "Already open", "Already open"]
    assert len(apx.json("tasks")) == 1


def test_a_model_may_look_for_the_same_file_again_and_again(agent):
    run = agent.run(*[call("read_file", path="report.txt")] * 5, "The report has not come.")

    assert run.output == "The report has not come."
