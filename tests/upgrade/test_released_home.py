"""What the first release stored opens whole, and carries on from where it was."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("released")

# Runs `apx runs`, and kills it as the SQL in its argument starts. The tiny cache sends uncommitted pages to the disk.
KILLED_AT_A_STATEMENT = """
import os, runpy, signal, sqlite3, sys

fatal, real_connect = sys.argv[1], sqlite3.connect

def connect(*arguments, **options):
    database = real_connect(*arguments, **options)
    database.execute("PRAGMA cache_size = 1")
    database.set_trace_callback(lambda sql: fatal in sql and os.kill(os.getpid(), signal.SIGKILL))
    return database

sqlite3.connect = connect
sys.argv[1:] = ["runs"]
runpy.run_module("apx", run_name="__main__")
"""


def without_new_fields(now, then):
    """Today's JSON, less the fields that the release did not print."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_fields(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [without_new_fields(*pair) for pair in zip(now, then, strict=True)]
    return now


def assert_whole(apx, released):
    # garden's folder has a new name, and its old one still leads there.
    (garden,) = (project for project in released.answers["projects"] if project["name"] == "garden")
    apx.ok("projects")
    garden["folder"] = str(Path(garden["folder"]).resolve())
    for command, then in released.answers.items():
        assert without_new_fields(apx.json(*command.split()), then) == then, command


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def test_every_listing_and_transcript_is_as_the_release_showed_it(apx, released):
    assert_whole(apx, released)

    kinds = {step["kind"] for step in apx.json("runs", "show", 5)["steps"]}
    assert kinds >= {"pre", "prompt", "call", "result", "answer"}


def test_the_only_difference_from_the_files_is_the_one_that_was_held(apx):
    diff = apx.json("diff")

    assert [(change["project"], change["op"], change["id"]) for change in diff["changes"]] == [
        ("lab", "add", "planted")
    ]
    assert diff["problems"] == []


def test_the_gate_stays_closed_until_the_output_changes_and_the_agent_remembers(apx, released, clock, model):
    clock.set("2027-01-06T09:00")
    apx.ok("serve", "--once")

    assert apx.outcomes("low-stock") == ["notified", "skipped", "skipped"]
    assert model.requests == []

    (released.root / "shop" / "stock.csv").write_text("flour,1\n")
    clock.set("2027-01-07T09:00")
    apx.ok("serve", "--once")

    (request,) = model.requests
    assert "flour,1" in request.prompt
    assert "Asked for flour on Monday." in request.instructions + request.prompt


def test_held_notices_go_once_and_a_known_failure_is_told_only_as_a_reminder(apx, clock, telegram):
    apx.ok("serve", "--once")
    assert telegram.texts == []

    for time in ("03:00", "07:30", "08:30"):
        clock.set(f"2027-01-06T{time}")
        apx.ok("serve", "--once")

    (text,) = telegram.texts
    assert "Lock the door." in text
    assert "Turn the ovens off — all three." in text
    assert apx.outcomes("sync") == ["failed", "failed"]
    assert "sync failed" not in text
    assert "sync is still failing, since Tue 5 Jan" in text


def test_pauses_last_as_long_as_they_were_meant_to(apx, clock):
    clock.set("2027-01-06T12:00")
    apx.ok("serve", "--once")
    assert apx.outcomes("sale") == []

    clock.set("2027-02-01T12:00")
    apx.ok("serve", "--once")
    assert apx.outcomes("sale") == ["notified"]
    assert apx.outcomes("rota") == []


def test_an_approved_script_runs_with_its_secret_as_the_next_run(apx, released):
    apx.ok("routines", "run", "backup")

    run = apx.log("backup")[0]
    assert run["output"] == "Saved 2 rows with [secret]."
    assert run["run"] == released.answers["runs"][0]["run"] + 1


def test_a_script_that_was_edited_before_the_upgrade_is_not_approved_by_it(apx, released):
    (released.root / "shop" / "scripts" / "backup.sh").write_text("#!/bin/sh\necho Edited.\n")

    changes = [(change["kind"], change["id"]) for change in apx.json("diff")["changes"] if change["project"] == "shop"]
    assert changes == [("script", "scripts/backup.sh")]


def test_the_extension_is_still_on_and_gives_its_skill(apx, model):
    apx.ok("routines", "run", "morning-brief")

    assert "load_skill" in model.requests[0].tools
    assert "daily-brief" in model.requests[0].instructions
    assert [extension["on"] for extension in apx.json("extensions")] == [True]


def test_what_an_agent_wrote_stays_held_until_it_is_applied(apx, released):
    apx.ok("serve", "--once")
    assert "planted" not in [routine["id"] for routine in apx.json("routines")]

    apx.ok("apply", released.root / "lab")
    assert "planted" in [routine["id"] for routine in apx.json("routines")]


def test_what_a_crashed_run_with_a_server_may_have_written_is_held_too(apx):
    with closing(sqlite3.connect(apx.home / "state/ledger.db")) as database, database:
        database.execute("DELETE FROM holds")
        database.execute("INSERT INTO guards VALUES (4, '{}')")

    apx.ok("serve", "--once")

    assert "planted" not in [routine["id"] for routine in apx.json("routines")]


def test_a_followed_project_keeps_its_runs_files_through_the_next_commit(apx, released):
    apx.ok("routines", "run", "water")
    remote = released.root / "garden"
    (remote / "water.sh").write_text("#!/bin/sh\ncat data/log.txt soil.txt\n")
    subprocess.run(["git", "commit", "--quiet", "--all", "-m", "Read the log"], cwd=remote, check=True)

    apx.ok("apply", remote.as_uri())
    apx.ok("routines", "run", "water")

    lines = apx.log("water")[0]["output"].splitlines()
    assert lines == ["Watered the beans.", "Watered the peas.", "Watered the peas.", "wet"]


@pytest.mark.parametrize("statement", ["journal_mode = OFF", "DROP TABLE runs", "user_version = ", "VACUUM"])
def test_an_upgrade_that_is_killed_leaves_a_ledger_that_opens_whole(apx, released, statement):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_STATEMENT, statement])
    assert killed.returncode == -signal.SIGKILL

    assert_whole(apx, released)
    (backup,) = (apx.home / "state").glob("ledger-format-*")
    assert query(backup, "PRAGMA user_version") == [(1,)]
    assert query(backup, "SELECT count(*) FROM runs") == [(len(released.answers["runs"]),)]


def test_several_commands_at_once_upgrade_it_once(apx, released):
    processes = [apx.spawn("runs", "--json") for _ in range(4)]

    assert [process.wait() for process in processes] == [0] * 4, [process.log.read_text() for process in processes]
    assert_whole(apx, released)
    assert query(apx.home / "state" / "ledger-format-1.db", "PRAGMA user_version") == [(1,)]


def test_it_is_not_upgraded_while_an_older_apx_has_it_open(apx, released):
    """The released `apx serve` reads the format once, and keeps its connection for as long as it runs."""
    with closing(sqlite3.connect(apx.home / "state" / "ledger.db")) as older:
        older.execute("PRAGMA user_version").fetchall()

        refused = apx.spawn("runs")

        assert refused.wait() == 1
        assert "Stop `apx serve`" in refused.log.read_text()
        assert older.execute("PRAGMA user_version").fetchall() == [(1,)]
    assert_whole(apx, released)
