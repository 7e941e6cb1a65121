import asyncio
import errno
import fcntl
import os
import sys

import pytest

from apx.ledger import requests
from apx.scheduler.arrivals import Arrivals
from tests.support.apx import wait_for
from tests.support.models import call
from tests.support.web import pdf


def test_a_file_is_new_when_it_arrives_is_replaced_or_returns(project, watch):
    first = project.file("inbox/a.pdf", "one")
    for name in (".hidden.pdf", "~$lock.pdf", "notes.txt", "loading.pdf", "loading.pdf.part"):
        project.file(f"inbox/{name}", "")
    run = watch(files="inbox/*.pdf")
    outputs = [run()["output"], run()["output"]]
    project.file("inbox/a.pdf", "longer")
    outputs.append(run()["output"])
    away = first.rename(project.folder / "away")
    run()
    away.rename(first)
    project.file("inbox/SCAN.PDF", "two")

    assert outputs == ["inbox/a.pdf", "(nothing is new)", "inbox/a.pdf"]
    assert sorted(run()["output"].split()) == ["inbox/SCAN.PDF", "inbox/a.pdf"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells that a file is open for writing.")
def test_a_file_waits_for_its_writer_to_close_it_however_long_that_stalls(project, watch):
    run = watch(files="inbox/*")
    with project.file("inbox/a", "half").open("a"):
        assert run()["outcome"] == "skipped"

    assert run()["output"] == "inbox/a"


def test_a_files_name_stays_text(project, watch):
    names = ["$(touch oops).csv", "-rf.csv", " a b;{{changes}}.csv"]
    for name in [*names, "two\nlines.csv"]:
        project.file(name, "row\n")
    command = 'while IFS= read -r file; do cat "$file"; done <<< "$APX_PRE_OUTPUT"'

    result = watch(files="*.csv", action="shell", command=command)()

    assert result["output"].split() == ["row"] * 3
    assert result["error"].startswith("Rename two\\nlines.csv")
    assert not (project.folder / "oops").exists()


def test_a_missing_folder_is_a_warning_and_a_failure(apx, watch):
    run = watch(files="inbx/*.pdf")

    assert "The folder inbx cannot be read" in run()["error"]
    assert "The folder inbx does not exist" in apx("doctor").text


def test_an_agent_reads_an_invoice_that_has_arrived(apx, project, watch, model):
    apx.configure(models={"default": model.config()})
    model.script(call("read_file", path="inbox/a.pdf"), "Pay it.")
    project.file("inbox/a.pdf", pdf("Total: 120 EUR"))
    watch(files="inbox/*.pdf", prompt="Read these: {{pre_output}}")

    apx.ok("serve", "--once")

    assert apx.notices() == ["Pay it."]
    assert "[Page 1]\nTotal: 120 EUR" in [step["text"] for step in apx.json("runs", "show", 1)["steps"]]


def test_a_file_that_fails_is_tried_again_later_and_not_at_once(apx, project, watch, workspace, clock):
    project.file("inbox/a", "x")
    watch(files="inbox/*", action="shell", command="exit 3")
    arrivals = Arrivals(workspace)
    asked = []
    for minutes in (0, 1, 5, 6, 5):
        clock.advance(minutes=minutes)
        asyncio.run(arrivals.step())
        asked.append(len(requests.ready(workspace.ledger)))
        if asked[-1]:
            apx.ok("serve", "--once")

    assert asked == [1, 0, 1, 0, 1]


def test_a_routine_that_rewrites_its_file_and_fails_does_not_spin(apx, project, watch, workspace, monkeypatch):
    monkeypatch.setattr("apx.scheduler.arrivals._POLL_INTERVAL", 0)
    project.file("inbox/a", "x")
    run = watch(files="inbox/*", action="shell", command="echo more >> inbox/a; exit 3")
    arrivals = Arrivals(workspace)
    run()
    asked = []
    for _ in range(2):
        asyncio.run(arrivals.step())
        asked.append(len(requests.ready(workspace.ledger)))
        apx.ok("serve", "--once")

    assert asked == [1, 0]


@pytest.mark.parametrize("command", ["echo more >> inbox/a", "cat inbox/a inbox/a > copy; mv copy inbox/a"])
def test_a_file_that_the_command_rewrites_is_not_handled_for_ever_and_the_owner_is_told(apx, project, watch, command):
    run = watch(files="inbox/*", action="shell", command=command)
    outcomes = []
    for text in ("x", "another"):
        project.file("inbox/a", text)
        outcomes.append([run()["outcome"] for _ in range(3)])

    assert outcomes == [["ran", "ran", "skipped"], ["ran", "skipped", "skipped"]]
    (alert,) = apx.notices()
    assert "seems to rewrite its files" in alert


def test_a_file_that_is_replaced_during_a_run_that_only_reads_is_new(apx, project, watch):
    project.file("inbox/a", "first")
    run = watch(files="inbox/*", action="shell", command="cat inbox/a; if [ -e next ]; then mv next inbox/a; fi")
    project.file("next", "second")
    outputs = [run()["output"], run()["output"]]
    project.file("inbox/a", "third")
    project.file("next", "fourth")
    outputs += [run()["output"] for _ in range(3)]

    assert (outputs, apx.notices()) == (["first", "second", "third", "fourth", "(nothing is new)"], [])


@pytest.mark.parametrize("place", ["macOS", "fuse.sshfs", "virtiofs", errno.EACCES, errno.EINVAL])
def test_with_no_proof_that_it_is_closed_a_file_waits_until_it_has_long_been_still(
    project, watch, monkeypatch, tmp_path, place
):
    control = fcntl.fcntl

    def without_leases(file, command, *arguments):
        if command == fcntl.F_SETLEASE:
            raise OSError(place, os.strerror(place))
        return control(file, command, *arguments)

    device = project.file("inbox/scan.pdf", "half").stat().st_dev
    if place == "macOS":
        monkeypatch.delattr(fcntl, "F_SETLEASE", raising=False)
    elif isinstance(place, str):
        mounts = tmp_path / "mountinfo"
        mounts.write_text(f"36 25 {os.major(device)}:{os.minor(device)} / /mnt rw shared:1 - {place} nas:/in rw\n")
        monkeypatch.setattr("apx.system.open_files._MOUNTS", mounts)
    else:
        monkeypatch.setattr(fcntl, "fcntl", without_leases)
    run = watch(files="inbox/*")
    outcomes = []
    for seconds in (60, 0, 60, 0):
        monkeypatch.setattr("apx.runs.sources.files._MAX_STALL_SECONDS", seconds)
        outcomes.append(run()["outcome"])

    assert outcomes == ["skipped", "notified", "skipped", "skipped"]


def test_files_wait_through_a_pause(apx, project, watch):
    project.file("inbox/a", "x")
    watch(files="inbox/*")
    apx.ok("pause", "job")
    apx.ok("serve", "--once")
    assert apx.outcomes("job") == []
    apx.ok("resume", "job")
    apx.ok("serve", "--once")

    assert apx.notices() == ["inbox/a"]


def test_files_wait_while_the_checkout_is_someone_elses(apx, project, watch, tmp_path):
    project.file("inbox/.keep", "")
    project.commit()
    watch(files="inbox/*")
    project.commit()
    project.git("clone", ".", tmp_path / "theirs")
    (tmp_path / "theirs/inbox/a").write_text("x")
    project.git("-C", tmp_path / "theirs", "add", "--all")
    project.git("-C", tmp_path / "theirs", "commit", "-m", "Add a file")
    project.git("fetch", tmp_path / "theirs", "main:theirs")
    project.git("switch", "theirs")

    apx("serve", "--once")

    assert apx.outcomes("job") == []
    assert apx("routines", "run", "job").exit_code == 1


def test_serve_starts_a_routine_with_no_schedule_when_a_file_arrives(apx, project, watch):
    (project.folder / "inbox").mkdir()
    watch(files="inbox/*.txt")
    apx.serve()

    os.rename(project.file("elsewhere.txt", "x"), project.folder / "inbox/a.txt")

    assert wait_for(apx.notices) == ["inbox/a.txt"]
    assert [run["origin"] for run in apx.log("job")] == ["file"]
