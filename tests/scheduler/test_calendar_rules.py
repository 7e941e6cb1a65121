import subprocess
import sys

import pytest

from apx.schedule import public_holidays
from tests.support.apx import moment

JOB = {"action": "shell", "command": "true"}
ROUTINES = {
    "office": {"schedule": "every 5h", "between": "09:00-18:00", "except": ["holidays ES-MD"]},
    "twice": {"schedule": "daily at 02:30, 17:00", "except": "2027-03-30..2027-04-01", "until": "2027-04-02"},
    "list": {"schedule": ["last day of month at 18:00", "0 9 * * 5L", "0 9 * * 1#1", "once at 2027-03-27 10:00"]},
    "bins": {"schedule": "every other tuesday at 19:00 from 2027-03-16", "timezone": "America/New_York"},
}


def test_what_the_agenda_lists_is_what_runs(apx, project, clock):
    clock.set("2027-03-24 12:00")
    apx.configure(timezone="Europe/Madrid")
    for name, keys in ROUTINES.items():
        project.routine(name, **JOB, **keys)
    apx.ok("apply")
    listed = apx.json("agenda", "--until", "2027-04-06")

    for at in [*dict.fromkeys(slot["at"] for slot in listed), "2027-04-05T21:59"]:
        clock.set(at)
        apx.ok("serve", "--once")

    for name in ROUTINES:
        expected = [(moment(slot["at"]), "ran") for slot in listed if slot["routine"] == name]
        assert expected
        assert [(moment(run["slot"]), run["outcome"]) for run in reversed(apx.log(name))] == expected
    office_days = {slot["at"][5:10] for slot in listed if slot["routine"] == "office"}
    assert {"03-24", "03-25", "03-26", "03-27"} & office_days == {"03-24", "03-27"}


def test_slots_left_out_are_not_missed_after_downtime(apx, project, clock):
    project.routine("job", **JOB, schedule="daily at 09:00", until="2027-01-07", **{"except": "holidays ES"})
    apx.ok("apply")

    clock.set("2027-01-20 12:00")
    apx.ok("serve", "--once")

    log = [(run["slot"][8:10], run["outcome"]) for run in reversed(apx.log("job"))]
    assert log == [("04", "missed"), ("05", "missed"), ("07", "ran")]
    assert "no more slots" in apx.ok("routines").out


def test_a_new_rule_is_in_the_plan_and_leaves_an_interval_where_it_was(apx, project, clock):
    project.routine("job", **JOB, schedule="every 1h")
    apx.ok("apply")
    clock.set("2027-01-04 08:20")
    project.routine("job", **JOB, schedule="every 1h", between="12:00-18:00")

    plan = apx("diff").out
    apx.ok("apply")

    assert "between: (not set) → 12:00-18:00" in plan
    assert "168 → 42 runs a week" in plan
    assert apx.json("routines")[0]["next"].startswith("2027-01-04T12:00")


@pytest.mark.parametrize("schedule", ["daily at 09:00, 17:30", ["daily at 09:00", "every 9h"]])
@pytest.mark.parametrize(
    "steps",
    [
        [
            ("07:00", "Europe/Madrid"),
            ("08:01", "Europe/Madrid"),
            ("08:30", "Europe/London"),
            ("09:01", "Europe/London"),
        ],
        [("07:00", "Europe/London"), ("08:30", "Europe/Madrid"), ("09:01", "Europe/Madrid")],
    ],
)
def test_a_time_among_several_comes_once_when_the_zone_changes(apx, project, clock, schedule, steps):
    project.routine("job", **JOB, schedule=schedule, between="08:00-20:00")
    for time, zone in steps:
        clock.set(f"2027-01-04 {time}")
        apx.configure(timezone=zone)
        apx.ok("apply")
        apx.ok("serve", "--once")

    assert apx.outcomes("job") == ["ran"]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"except": "holidays XX"}, "No holidays are known for `XX`"),
        ({"except": "holidays ES-ZZ"}, "not a region of ES: use AN"),
        ({"except": "holidays"}, "names no days"),
        ({"except": "2027-08-15..2027-08-01"}, "runs backwards"),
        ({"excpt": "2027-08-15"}, "Did you mean `except`"),
        ({"until": "friday"}, "is not a day"),
        ({"between": "10:00-18:00"}, "would never run"),
        ({"between": "9-5"}, "afternoon or the next morning"),
        ({"schedule": "manual", "until": "2027-08-15"}, "add a `schedule`"),
        ({"schedule": []}, "list is empty"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(apx, project, keys, reason):
    project.routine("job", **JOB, **{"schedule": "daily at 09:00"} | keys)

    assert reason in apx("check").err


def test_serving_does_not_load_the_holidays_library(apx, project):
    project.routine("job", **JOB, schedule="daily at 09:00", **{"except": "holidays US-CA"})
    script = "import sys; from apx import cli; cli.run(['apply']); cli.run(['serve', '--once']); print(*sys.modules)"

    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded = done.stdout.splitlines()[-1].split()

    assert "apx.schedule.public_holidays" in loaded
    assert "holidays" not in loaded
    assert apx.json("routines")[0]["next"]


def test_options_read_dates_in_words(apx, project, clock):
    apx.ok("apply")

    assert "once at 2027-01-08 17:00" in apx.ok("routines", "add", "call", "Hi", "--at", "friday at 5").out
    assert "no time of day" in apx("routines", "add", "other", "Hi", "--at", "friday").err
    assert len(apx.json("agenda", "--from", "tomorrow", "--until", "end of week")) == 1
    assert "Mon 18 Jan 00:00" in apx.ok("pause", "--until", "in two weeks").out


def test_a_failed_holiday_look_up_alerts_once_and_the_holiday_is_kept_if_it_mends(apx, project, clock, monkeypatch):
    project.routine("job", **JOB, schedule="daily at 09:00", **{"except": "holidays ES"})
    apx.ok("apply")
    monkeypatch.setattr(public_holidays, "RETRY_DELAY", 0)
    monkeypatch.setattr(public_holidays, "_failures", {})
    public_holidays._decade.cache_clear()
    with monkeypatch.context() as broken:
        broken.setattr(public_holidays, "__file__", "gone.py")
        for day in ("04", "05"):
            clock.set(f"2027-01-{day} 09:00")
            apx.ok("serve", "--once")
        assert "cannot be looked up" in apx("status").text

    for day in ("06", "07"):
        clock.set(f"2027-01-{day} 09:00")
        apx.ok("serve", "--once")

    assert [run["slot"][8:10] for run in apx.log("job")] == ["07", "05", "04"]
    assert sum("runs on holidays too" in notice for notice in apx.notices()) == 1
    assert "cannot be looked up" not in apx("status").text


def test_removing_a_routine_names_those_that_followed_it(apx, project):
    project.routine("backup", **JOB)
    project.routine("upload", **JOB, after="backup")
    apx.ok("apply")

    assert "It no longer starts upload" in apx.ok("routines", "rm", "backup").out
