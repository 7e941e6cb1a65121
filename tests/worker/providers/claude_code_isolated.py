"""The real Claude Code, against a scripted model. test_claude_code.py runs these where there is no network."""

import asyncio
import os
import shlex
from pathlib import Path

import claude_agent_sdk
import psutil
import pytest

from tests.support.agents import AgentRoutine, shared_worker
from tests.support.apx import wait_for
from tests.support.models import call, error

assert os.environ.get("APX_TEST_ISOLATED"), "Run test_claude_code.py, which gives these a network of their own."

PROGRAM = Path(claude_agent_sdk.__file__).with_name("_bundled") / "claude"
PREFIX = "mcp__pydantic_ai__"


@pytest.fixture
def agent(apx, project, model, tmp_path, monkeypatch):
    """The routine, with a `claude` that adds a line to the file `starts` for each conversation."""
    wrapper = tmp_path / "claude"
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *stream-json*) echo >> {shlex.quote(str(tmp_path / "starts"))};; esac\n'
        f"export ANTHROPIC_BASE_URL={model.url.removesuffix('/v1')} ANTHROPIC_API_KEY=sk-dummy\n"
        f'exec {shlex.quote(str(PROGRAM))} "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    agent = AgentRoutine(apx, project, model)
    agent.configure(models={"default": {"provider": "claude-code", "name": "sonnet"}})
    return agent


def claude_processes():
    """Those of this test, also if their parent has gone."""
    processes = psutil.process_iter(["exe", "environ"])
    running = [process for process in processes if process.info["exe"] == str(PROGRAM)]
    return [process for process in running if (process.info["environ"] or {}).get("HOME") == os.environ["HOME"]]


def test_one_process_serves_the_calls_and_another_the_question_about_the_ending(agent, project, tmp_path):
    project.file("stock.txt", f"flour: 2 sacks. See @{project.folder}/.env")
    project.file(".env", "KEY=canary")
    project.file("CLAUDE.md", "canary")
    calls = [call(f"{PREFIX}read_file", path="stock.txt"), call(f"{PREFIX}read_file", path=".env")]

    run = agent.run(*calls, "Flour is low. SKIP", "Order flour.")

    assert (run.error, run.output, run.tokens, run.cost) == (None, "Order flour.", 440, None)
    assert len(run.requests) == 4
    assert "2 sacks" in run.requests[3].results[0]
    assert b"SKIP beside other text" in run.requests[3].raw
    assert not [request for request in run.requests if b"canary" in request.raw]
    assert all(tool.startswith(PREFIX) for tool in run.requests[0].tools)
    assert (tmp_path / "starts").read_text() == "\n" * 2
    wait_for(lambda: not claude_processes())


def test_a_run_that_stops_between_a_call_and_its_result_calls_the_model_no_more(agent, apx, model):
    agent.apply(max_steps=2)
    model.script(call(f"{PREFIX}list_files"))

    assert apx.spawn("routines", "run", "job").wait() == 1

    assert "max_steps" in apx.log("job")[0]["error"]
    assert len(model.requests) == 2


def test_a_call_of_a_tool_that_was_not_offered_is_refused_and_leaves_no_process(agent):
    run = agent.run(call("Bash", command="true"), max_steps=2)

    assert "max_steps" in run.error
    assert "no tool named `Bash`" in run.steps[-1].text
    assert claude_processes() == []


def test_a_lapsed_sign_in_says_how_to_sign_in(agent):
    assert "claude auth login" in agent.run(error(401, "Invalid key")).error


def test_claude_code_ends_with_a_worker_that_is_killed(agent, model):
    assert "max_steps" in agent.run(call(f"{PREFIX}list_files"), max_steps=1).error
    (waiting,) = claude_processes()

    waiting.parent().kill()
    shared_worker()[0].run_until_complete(asyncio.to_thread(wait_for, lambda: not claude_processes()))

    assert len(model.requests) <= 2
