"""Real processes, killed at random moments and run all at once. `APX_KILLS=200` makes the long run."""

import os
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import httpx2
import psutil
import pytest
import time_machine

from tests.support.apx import wait_for
from tests.support.channels import TelegramServer
from tests.support.panel import key_header

KILLS = int(os.environ.get("APX_KILLS", "4"))
LOGS = 'echo "$APX_ROUTINE" | tee -a log; sleep 0.0$(($APX_RUN % 9))'


def add_due_routines(apx, project, prefix, count):
    for number in range(count):
        keys = {"action": "message", "pre": LOGS, "text": "<{{pre_output}}>", "anchor": True, "post": "true"}
        keys = keys if number % 4 == 0 else {"action": "shell", "command": LOGS}
        project.routine(f"{prefix}-{number}", schedule="once at 2020-01-02", alert=False, **keys)
    with time_machine.travel(1.5e9):
        apx.ok("apply")


def lines(project):
    return (project.folder / "log").read_text().split() if (project.folder / "log").exists() else []


@pytest.mark.timeout(60 + KILLS * 10)
def test_after_kills_at_random_moments_no_slot_ran_twice_and_no_notice_is_lost(apx, project, workspace):
    chance = random.Random(KILLS)
    with TelegramServer() as telegram:
        apx.configure(channels={"phone": telegram.config()}, concurrency={"commands": 6})
        for kill in range(KILLS):
            add_due_routines(apx, project, kill, 12)
            started = len(lines(project))
            serve = apx.spawn("serve", "--port", 0)
            if chance.random() < 0.9:
                wait_for(lambda: len(lines(project)) > started)  # noqa: B023
            time.sleep(chance.uniform(0, 0.15))
            serve.kill()
            serve.wait()
        assert apx.spawn("serve", "--once").wait() == 0

    runs = {run["routine"]: run for run in apx.json("runs", "--limit", 100_000)}
    notices = {notice["text"]: notice["state"] for notice in apx.json("inbox", "--limit", 100_000)}
    assert [routine["id"] for routine in apx.json("routines") if len(routine["history"]) != 1] == []
    assert max(Counter(lines(project)).values()) == 1
    assert {run["error"] for run in runs.values()} == {None, "interrupted"}
    assert {name for name, run in runs.items() if not run["error"]} <= set(lines(project))
    assert {run["output"] for run in runs.values() if run["outcome"] == "notified"} <= notices.keys()
    for text, state in notices.items():
        copies = [message for message in telegram.texts if text in message]
        assert state == "unknown" or (state == "sent" and copies)
        assert all("repeat" in copy.lower() for copy in copies[1:])
    assert workspace.ledger.integrity_problems() == []
    assert [
        each for each in psutil.process_iter(["cwd", "name"]) if each.info == {"cwd": str(project.folder), "name": "sh"}
    ] == []


def test_serve_run_now_apply_and_the_panel_can_all_work_at_once(apx, project):

    alone = "mkdir busy || echo overlap >> log; sleep 0.05; rmdir busy"
    project.routine("shared", action="shell", command=alone)
    apx.ok("apply")
    serve = apx.serve()
    others = [apx.spawn(*words) for words in [("routines", "run", "shared"), ("apply",)] * 2]

    with httpx2.Client(headers=key_header(serve.url)) as browser:
        for batch in range(4):
            add_due_routines(apx, project, batch, 8)
            assert browser.get(serve.url.partition("?")[0]).status_code == 200
            apx("routines", "run", "shared")

    assert all(other.wait() == 0 or "already running" in other.log.read_text() for other in others)
    wait_for(lambda: not apx.json("status")["running"] and not any(each["next"] for each in apx.json("routines")))
    assert "overlap" not in lines(project)
    assert max(Counter(lines(project)).values(), default=1) == 1
    assert max(Counter(entry["id"] for entry in apx.json("history", "--limit", 1000)).values()) == 1
    assert "bug" not in serve.log.read_text()


def test_a_locked_ledger_keeps_a_result_until_it_can_be_written(apx, project):
    project.routine(
        "job",
        schedule="once at 2020-01-02",
        action="message",
        text="Kept",
        pre="touch up; until [ -e go ]; do sleep 0.02; done",
    )
    with time_machine.travel(1.5e9):
        apx.ok("apply")
    serve = apx.serve()
    wait_for((project.folder / "up").exists)

    with closing(sqlite3.connect(apx.home / "state" / "ledger.db", isolation_level=None)) as stranger:
        stranger.execute("BEGIN IMMEDIATE")
        project.file("go", "")
        time.sleep(3)
        assert (apx.outcomes("job"), serve.poll()) == (["running"], None)

    wait_for(lambda: apx.notices() == ["Kept"])


def test_serve_gives_back_the_descriptors_threads_and_watches_that_it_took(apx, project):
    apx.ok("routines")
    serve = psutil.Process(apx.serve().pid)

    def held():
        """The descriptors, threads and watches. Each descriptor is read once, as they come and go meanwhile."""
        descriptors, watches = 0, ""
        for link in Path(f"/proc/{serve.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                # SQLite keeps a closed connection's descriptor for reuse while another holds a lock on the file.
                descriptors += "ledger.db" not in os.readlink(link)
                watches += Path(f"/proc/{serve.pid}/fdinfo/{link.name}").read_text()
        return descriptors, serve.num_threads(), watches

    def counts():
        descriptors, threads, watches = held()
        return descriptors, threads, watches.count("inotify wd:")

    if not os.path.isdir(f"/proc/{serve.pid}"):
        pytest.skip("It reads Linux's /proc.")
    # The daemon is still starting threads when it says that it is ready, so the baseline comes after a first project.
    add_due_routines(apx, project, "first", 12)
    wait_for(lambda: len(lines(project)) == 12 and not apx.json("status")["running"])
    project_watch = f"ino:{project.routines.stat().st_ino:x} "
    wait_for(lambda: project_watch in held()[2])
    apx.ok("projects", "rm", "acme")
    wait_for(lambda: project_watch not in held()[2])
    at_rest = counts()
    for batch in range(1, 4):
        add_due_routines(apx, project, batch, 12)
        wait_for(lambda: len(lines(project)) == 12 * (batch + 1) and not apx.json("status")["running"])  # noqa: B023
        wait_for(lambda: project_watch in held()[2])
        apx.ok("projects", "rm", "acme")
        wait_for(lambda: all(now <= before for now, before in zip(counts(), at_rest, strict=True)))
