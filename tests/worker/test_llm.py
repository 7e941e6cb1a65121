import json
import socket

import pytest

from tests.support.models import Reply, call, error


@pytest.fixture(params=["openai", "anthropic"])
def provider(request, agent, apx):
    apx.ok("secrets", "set", "model", stdin="sk-the-right-key")
    default = agent.model.config(request.param, api_key="secret://model")
    other = agent.model.config("openai" if request.param == "anthropic" else "anthropic", name="spare")
    agent.configure(models={"default": default, "backed": default | {"fallback": "spare"}, "spare": other})
    return request.param


def test_a_tool_loop_runs_through_the_real_client(agent, project, provider):
    project.file("a.txt", "flour")

    run = agent.run(Reply("Looking.", calls=[("read_file", {"path": "a.txt"}), ("list_files", {})]), "Order flour.")

    assert (run.outcome, run.output, run.tokens) == ("notified", "Order flour.", 220)
    assert [request.is_anthropic for request in run.requests] == [provider == "anthropic"] * 2
    assert run.requests[1].key == "sk-the-right-key"
    assert ["flour" in result for result in run.requests[1].results] == [True, False]
    assert run.requests[1].instructions == run.requests[0].instructions != ""


def test_a_rate_limit_and_a_server_error_are_tried_again(agent, provider):
    run = agent.run(error(429), error(500), "Done.")

    assert (run.outcome, len(run.requests)) == ("notified", 3)
    assert ["Trying again" in step.text for step in run.steps if step.kind == "note"] == [True, True]


def test_a_model_that_keeps_failing_fails_the_run_with_its_reason(agent, provider):
    run = agent.run(error(503, "Down for repairs"))

    assert (run.error, len(run.requests)) == ("The model `default` answered 503: Down for repairs.", 4)


def test_the_fallback_takes_over_in_mid_conversation_and_stays(agent, provider):
    run = agent.run(call("list_files"), error(429, retry_after=3600), call("list_files"), "Done.", model="backed")

    assert run.outcome == "notified"
    assert [request.body["model"] for request in run.requests] == ["scripted", "scripted", "spare", "spare"]
    assert len(run.requests[-1].results) == 2
    assert "sk-the-right-key" not in json.dumps(run.requests[-1].headers)


def test_a_model_that_hangs_gives_way_to_its_fallback(agent):
    slow = agent.model.config(name="slow", fallback="spare", timeout="1s")
    agent.configure(models={"default": slow, "spare": agent.model.config()})

    run = agent.run(lambda request: agent.model.hang(request) if request.body["model"] == "slow" else "Done.")

    assert run.output == "Done."


def test_a_wrong_key_fails_at_once_and_is_not_repeated_in_the_error(agent, provider):
    run = agent.run(error(401, "Incorrect key: sk-the-right-key"))

    assert len(run.requests) == 1
    assert run.error == "The model `default` answered 401: Incorrect key: [secret]. Check its `api_key` in config.yaml."


@pytest.mark.parametrize(
    "reply",
    [
        Reply("Half a li", cut_off=True),
        Reply(cut_off=True),
        Reply(calls=[("task_create", {"title": "Ha"})], cut_off=True),
    ],
)
def test_an_answer_that_is_cut_off_fails_and_is_paid_for(agent, apx, provider, reply):
    run = agent.run(reply)

    assert (run.outcome, run.tokens, apx.json("tasks")) == ("failed", 110, [])
    assert "cut off" in run.error


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(raw=b"<html>Welcome</html>", headers={"content-type": "text/html"}), "`base_url`"),
        (Reply(raw=b" " * 17_000_000), "16 MiB"),
        (Reply(status=307, headers={"location": "/elsewhere"}), "redirects to /elsewhere"),
    ],
    ids=["a web page", "too much", "a redirect"],
)
def test_a_response_that_is_no_models_fails_clearly(agent, reply, reason):
    run = agent.run(reply)

    assert len(run.requests) == 1
    assert reason in run.error


def test_a_server_that_is_not_there_is_a_passing_error(agent, monkeypatch):
    monkeypatch.setattr("apx.agents.llm.client.MAX_ATTEMPTS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gone = {"name": "m", "base_url": f"http://127.0.0.1:{closed.getsockname()[1]}", "fallback": "spare"}
        agent.configure(models={"default": gone, "spare": agent.model.config()})

        run = agent.run("Done.")

    assert run.output == "Done."
    assert any("could not be reached" in step.text for step in run.steps)


def test_max_output_is_sent_under_the_name_that_other_servers_know(agent):
    agent.configure(models={"default": agent.model.config(max_output=50)})

    (request,) = agent.run().requests

    assert {key: value for key, value in request.body.items() if key.startswith("max_")} == {"max_tokens": 50}
