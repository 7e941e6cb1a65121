"""Real runs of an agent routine, in the test's own process. They share one worker, which takes seconds to start."""

import asyncio
import atexit
import json
import sys
import time
from contextlib import closing
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import psutil

from apx.agents.worker.client import WorkerPool
from apx.ledger import runs, steps
from apx.runs.context import RunClaim
from apx.runs.runner import Runner
from apx.system import liveness
from apx.workspace import Workspace
from tests.support.apx import is_running
from tests.support.models import Reply

PLAIN_SERVER = str(Path(__file__).with_name("mcp_plain.py"))
SDK_SERVER = str(Path(__file__).with_name("mcp_sdk.py"))


def plain(project, *ways, env=None, **keys):
    """An entry of mcps.json for the plain server, whose processes `survivors` knows of."""
    pids = str(project.folder.parent / "pids.txt")
    env = {"PIDS": pids, **(env or {})}
    sandbox = keys.pop("sandbox", {})
    if isinstance(sandbox, dict):
        sandbox = sandbox | {"write": [*sandbox.get("write", ()), pids]}
    return {"command": sys.executable, "args": ["-S", PLAIN_SERVER, *ways], "env": env, "sandbox": sandbox, **keys}


def declare(project, **servers):
    project.file(".apc/mcps.json", json.dumps({"mcpServers": servers}))


def started(project):
    file = project.folder.parent / "pids.txt"
    return file.read_text().split() if file.exists() else []


def survivors(project):
    return [pid for pid in started(project) if is_running(pid)]


def worker_of(process):
    (worker,) = (child for child in psutil.Process(process.pid).children() if "apx.worker" in child.cmdline())
    return worker


@cache
def shared_worker():
    loop, worker = asyncio.new_event_loop(), WorkerPool(Workspace.open(), idle=3600)
    atexit.register(lambda: loop.run_until_complete(worker.close()))
    return loop, worker


class AgentRoutine:
    """The routine `job`, with a scripted model."""

    def __init__(self, apx, project, model):
        self._apx, self._project, self.model = apx, project, model
        self.configure()

    def configure(self, **config):
        self._apx.configure(**{"models": {"default": self.model.config()}, **config})

    def apply(self, **keys):
        self._project.routine("job", **{"prompt": "Look.", **keys})
        self._apx.ok("apply")

    def run(self, *replies, **keys):
        """The run's record, with its `steps` and the `requests` that it made."""
        self.apply(**keys)
        return self.run_applied(*replies)

    def use(self, *calls, **keys):
        """The step that each of these tool calls ended in."""
        run = self.run(Reply(calls=list(calls)), "Done.", **keys)
        assert run.outcome == "notified", run.error
        return [step for step in run.steps if step.kind in ("result", "refused")]

    def run_applied(self, *replies, routine_id="job", origin=runs.Origin.OWNER, body=None):
        self.model.script(*(replies or ["SKIP"]))
        earlier = len(self.model.requests)
        with closing(Workspace.open()) as workspace:
            run_id = shared_worker()[0].run_until_complete(self._run(workspace, routine_id, origin, body))
            record, transcript = runs.get(workspace.ledger, run_id), steps.steps_of(workspace.ledger, run_id)
        return SimpleNamespace(**record._asdict(), steps=transcript, requests=self.model.requests[earlier:])

    async def _run(self, workspace, routine_id, origin, body):
        routine = workspace.routine(routine_id)
        with liveness.register_process(workspace.home) as me:
            run_id = runs.claim(workspace.ledger, routine.key, None, origin, me.name, None, time.time())
            runner = Runner(workspace, me.name)
            runner.processes.worker = shared_worker()[1]
            await runner.start(
                runner.prepare(
                    RunClaim(run_id, routine, workspace.project("acme"), origin, body=body), workspace.redactor()
                )
            )
            del runner.processes.worker
            await runner.close("The test has ended.")
        return run_id
