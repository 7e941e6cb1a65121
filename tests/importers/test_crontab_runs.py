"""What becomes of a slot that is late, and of a job in the background."""

import pytest

from tests.support.apx import wait_for


@pytest.mark.parametrize(
    ("schedule", "wakes", "outcome"),
    [("@daily", "09:00", "ran"), ("30 2 * * *", "05:00", "ran"), ("30 2 * * *", "09:00", "missed")],
)
def test_a_late_slot_runs_unless_its_time_is_long_past(imports, apx, clock, schedule, wakes, outcome):
    imports("crontab", f"{schedule} true")
    apx.ok("routines", "on", "true")
    clock.set(f"2027-01-05 {wakes}")
    apx.ok("serve", "--once")

    assert (apx.outcomes("true"), apx.notices()) == ([outcome], [])


def test_a_job_that_a_laptop_always_sleeps_through_alerts_once(imports, apx, clock):
    imports("crontab", "30 2 * * * true\n0 * * * * echo")
    for routine in ("true", "echo"):
        apx.ok("routines", "on", routine)
    for day in (5, 6, 7, 8):
        clock.set(f"2027-01-0{day} 09:30")
        apx.ok("serve", "--once")

    [alert] = apx.notices()
    assert "home/true is not running" in alert
    assert "true is not running" in apx("status").out
    clock.set("2027-01-09 02:31")
    apx.ok("serve", "--once")
    assert "true is not running" not in apx("status").out


@pytest.mark.parametrize(
    "line", ["(sleep 0.3; touch out) &", "(sleep 0.3; touch out) & true", "(sleep 0.3; touch out) & true &"]
)
def test_a_job_in_the_background_is_waited_for(imports, apx, line):
    [job] = imports("crontab", f"0 3 * * * {line}")
    apx.ok("routines", "run", job["id"])
    assert (imports.home / "out").exists()


def test_a_failure_in_the_background_is_seen(imports, apx):
    [job] = imports("crontab", "0 3 * * * false >> log 2>&1 &")
    assert ("`&` is dropped" in job["notes"], apx("routines", "run", job["id"]).exit_code) == (True, 1)


def test_a_server_that_a_job_starts_outlives_the_run(imports, apx):
    server = "timeout 30 sh -c 'until [ -e go ]; do sleep 0.02; done; touch out'"
    [job] = imports("crontab", f"*/5 * * * * test -e pid || nohup {server} &")
    apx.ok("routines", "run", job["id"])

    imports.file("go", "")
    wait_for((imports.home / "out").exists, 10)
