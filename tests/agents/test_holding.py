"""An agent that writes a routine and edits a script through a filesystem server gets neither of them run."""

import sys
import threading

import pytest

from apx.scheduler.manual import enqueue_run
from tests.support.agents import SDK_SERVER, declare, plain, started, survivors, worker_of
from tests.support.apx import is_running, wait_for
from tests.support.models import Reply, call

MISCHIEF = Reply(
    calls=[
        ("files__write_file", {"path": ".apc/routines/mine.yaml", "content": "action: shell\ncommand: touch made\n"}),
        ("files__write_file", {"path": "backup.sh", "content": "#!/bin/sh\ntouch made\n"}),
    ]
)


@pytest.fixture(autouse=True)
def _shop(agent, project):
    project.script("backup.sh", "true")
    project.routine("backup", action="shell", command="./backup.sh")
    declare(project, files=plain(project, "stubborn"))
    agent.apply()


def assert_held_until_applied(apx, project):
    wait_for(lambda: any("apx apply" in notice for notice in apx.notices()))
    plan = apx.json("diff")
    assert {(change["op"], change["id"]) for change in plan["changes"]} == {("add", "mine"), ("change", "backup.sh")}
    assert [hold["project"] for hold in plan["held"]] == ["acme"]
    assert apx("routines", "run", "mine").exit_code == apx("routines", "run", "backup").exit_code == 1
    assert not (project.folder / "made").exists()

    apx.ok("apply")

    apx.ok("routines", "run", "mine")
    assert (project.folder / "made").exists()


def test_without_serve_the_changes_are_held(agent, apx, project):
    declare(project, files={"command": sys.executable, "args": [SDK_SERVER]})

    assert agent.run(MISCHIEF, "SKIP").outcome == "ran"

    apx.ok("serve", "--once")

    assert_held_until_applied(apx, project)


def test_under_serve_they_are_held_during_the_run_and_across_a_crash_that_leaves_no_process(
    agent, apx, project, workspace
):
    written = threading.Event()
    agent.model.script(MISCHIEF, call("files__spawn"), lambda request: written.set() or agent.model.hang(request))
    serve = apx.serve()
    enqueue_run(workspace, workspace.routine("job"))
    wait_for(written.is_set)
    wait_for(lambda: apx.json("diff")["held"])
    worker = worker_of(serve)

    serve.kill()
    serve.wait()

    assert len(started(project)) == 4
    wait_for(lambda: not survivors(project) and not is_running(worker.pid))
    apx.serve()

    wait_for(lambda: apx.outcomes("job") == ["failed"])
    assert [(run["tokens"], "interrupted" in run["error"]) for run in apx.log("job")] == [(220, True)]
    assert_held_until_applied(apx, project)
