import os
import signal

import pytest

from tests.support.apx import is_running, wait_for


@pytest.fixture
def chain(apx, project, clock):
    """Applies `backup` with these keys, a routine for when it succeeds and one for when it fails."""

    def chain(**keys):
        project.routine("backup", **{"schedule": "daily at 09:00", "action": "shell", "command": "echo 3 GB"} | keys)
        project.routine("report", after="backup", action="message", text="Saved {{pre_output}}")
        project.routine(
            "rescue", after={"routine": "backup", "when": "failed"}, action="message", text="{{pre_output}}"
        )
        apx.ok("apply")
        clock.set("2027-01-04 09:00:01")

    return chain


def test_a_routine_starts_once_after_another_with_its_output(apx, project, chain):
    project.routine("third", after="report", pre="tr a-z A-Z", action="message", text="{{pre_output}}")
    chain()

    apx.ok("serve", "--once")
    apx.ok("serve", "--once")

    assert apx.notices() == ["Saved 3 GB", "SAVED 3 GB"]
    assert [run["origin"] for run in apx.log("report")] == ["after"]
    assert apx.log("rescue") == []
    assert "after backup fails" in apx.ok("routines").out


@pytest.mark.parametrize("keys", [{"command": "echo No space; exit 3"}, {"post": "echo No space >&2; exit 3"}])
def test_a_failure_starts_only_what_waits_for_one(apx, chain, keys):
    chain(alert=False, **keys)

    apx.ok("serve", "--once")

    (notice,) = apx.notices()
    assert "No space" in notice
    assert apx.log("report") == []


def test_a_closed_gate_and_a_dry_run_start_nothing(apx, chain):
    chain(pre="true", call="output")

    apx.ok("routines", "run", "backup", "--dry-run")
    apx.ok("serve", "--once")

    assert apx.outcomes("backup") == ["skipped"]
    assert apx.log("report") == apx.log("rescue") == []


def test_a_pause_holds_whether_it_began_before_the_other_ended_or_after(apx, chain):
    chain(schedule="manual")
    apx.ok("pause", "report")
    apx.ok("routines", "run", "backup")
    apx.ok("resume", "report")
    apx.ok("serve", "--once")
    assert apx.log("report") == []

    apx.ok("routines", "run", "backup")
    apx.ok("pause", "report")
    apx.ok("serve", "--once")
    assert apx.outcomes("report") == ["missed"]


def test_its_notice_keeps_to_quiet_hours_even_after_run_now(apx, chain, telegram):
    apx.configure(channels={"phone": telegram.config()}, budget={"quiet_hours": "08:00-12:00"})
    chain(schedule="manual")

    apx.ok("routines", "run", "backup")
    apx.ok("serve", "--once")

    assert [notice["state"] for notice in apx.json("inbox")] == ["held"]


def test_a_restore_does_not_repeat_one_that_was_waiting(apx, chain, tmp_path):
    chain(schedule="manual")
    apx.ok("routines", "run", "backup")
    apx.ok("backup", tmp_path / "saved.tar.gz")
    apx.ok("serve", "--once")

    apx.ok("restore", tmp_path / "saved.tar.gz")
    apx.ok("serve", "--once")

    assert apx.outcomes("report") == ["missed"]


def test_a_kill_counts_as_one_failure(apx, project):
    project.routine("backup", action="shell", command="echo $$ > pid; sleep 60")
    project.routine("rescue", after={"routine": "backup", "when": "failed"}, action="shell", command="echo x >> ran")
    apx.ok("apply")
    process = apx.spawn("routines", "run", "backup")
    pid = project.folder / "pid"
    wait_for(lambda: pid.exists() and pid.read_text())
    os.kill(process.pid, signal.SIGKILL)
    process.wait()

    apx.ok("serve", "--once")
    apx.ok("serve", "--once")

    assert (project.folder / "ran").read_text() == "x\n"
    assert not is_running(pid.read_text())


def test_a_circle_is_an_error_and_the_last_good_version_stays(apx, project, chain):
    chain()
    project.routine("backup", action="shell", command="echo new", after="report")

    checked = apx("check")
    assert checked.exit_code == 1
    assert "backup.yaml:3: `after` makes a circle: backup after report after backup." in checked.err
    assert apx("apply").exit_code == 1
    apx.ok("serve", "--once")
    assert apx.notices() == ["Saved 3 GB"]


@pytest.mark.parametrize(
    ("after", "reason"),
    [("job", "job after job"), ("bakup", "Did you mean `backup`"), (["a", "b"], "names one routine")],
)
def test_what_after_cannot_follow_is_an_error(apx, project, after, reason):
    project.routine("backup", action="shell", command="true")
    project.routine("job", action="shell", command="true", after=after)

    assert reason in apx("check").err


def test_following_a_routine_of_another_machine_is_an_error(apx, project):
    project.routine("backup", action="shell", command="true", runs_on=["nas"])
    project.routine("job", action="shell", command="true", after="backup", runs_on=["laptop"])
    assert "`backup`, which runs on no machine that this does" in apx("check").err

    project.routine("job", action="shell", command="true", after="backup", runs_on=["laptop", "NAS.local"])
    apx.ok("check")
