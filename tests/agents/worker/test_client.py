"""The worker's life, seen from real apx processes."""

import asyncio
import json
import os
import subprocess
import sys
import threading

import psutil
import pytest

from apx.agents.worker.client import WorkerPool
from apx.agents.worker.protocol import CloseSession, WorkerLostError
from tests.support.agents import declare, plain, started, survivors, worker_of
from tests.support.apx import wait_for
from tests.support.models import call


def test_the_worker_leaves_when_idle_and_another_comes_when_needed(workspace, tmp_path, monkeypatch):
    (tmp_path / "asyncio.py").write_text("raise SystemExit('The current folder was imported from.')")
    monkeypatch.setenv("PYTHONPATH", f".{os.pathsep}")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-the-worker")

    async def story():
        worker = WorkerPool(workspace, idle=0.01)
        with worker.connection() as first:
            with worker.connection() as second:
                await second.request(CloseSession("none"))
            await asyncio.sleep(0.05)
            await first.request(CloseSession("none"))
            assert "OPENAI_API_KEY" not in psutil.Process(first.process.pid).environ()
        await first.listener
        with worker.connection() as third:
            third.process.kill()
            with pytest.raises(WorkerLostError, match="signal 9"):
                await third.request(CloseSession("none"))
        with worker.connection() as fourth:
            await fourth.request(CloseSession("none"))
        await worker.close()
        return [line.process.returncode for line in (first, third, fourth)]

    assert asyncio.run(story()) == [0, -9, 0]


def test_when_the_worker_is_killed_no_server_is_left(agent, apx, project):
    declare(project, crm=plain(project, "stubborn"))
    agent.model.script(call("crm__spawn"), agent.model.hang)
    agent.apply()
    process = apx.spawn("routines", "run", "job")
    wait_for(lambda: len(agent.model.requests) == 2)

    worker_of(process).kill()
    process.wait()

    assert len(started(project)) == 4
    wait_for(lambda: not survivors(project))
    (run,) = apx.log("job")
    assert (run["outcome"], run["tokens"]) == ("failed", 110)
    assert "killed by signal 9" in run["error"]


def test_runs_overlap_in_one_worker_and_apx_itself_loads_no_model_library(agent, apx, project, time_machine):
    together = threading.Barrier(8)
    agent.model.script(lambda request: str(together.wait(60)))
    time_machine.move_to("2020-01-01")
    for number in range(8):
        project.routine(f"job-{number}", prompt="Look.", schedule="once at 2020-01-02 09:00")
    apx.ok("apply")
    program = "import json, sys; from apx import cli; cli.run(['serve', '--once']); print(json.dumps([*sys.modules]))"

    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)

    assert sorted(apx.log(f"job-{number}")[0]["output"] for number in range(8)) == list("01234567")
    loaded = set(json.loads(done.stdout.splitlines()[-1]))
    assert not {"pydantic_ai", "openai", "anthropic", "mcp", "httpx2"} & loaded
    assert not {"apx.sandbox", "apx.agents.permissions", "apx.agents.mcp.session"} & loaded
