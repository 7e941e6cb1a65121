import pytest


@pytest.fixture
def tick(apx, clock):
    """Sets the clock, and lets apx do what is due."""

    def tick(when):
        clock.set(when)
        apx.ok("serve", "--once")

    return tick


@pytest.fixture
def job(apx, project, clock):
    def job(**keys):
        project.routine("job", **{"action": "shell", "command": "echo $APX_SLOT"} | keys)
        apx.ok("apply")

    return job


def ran(apx):
    return [run["output"][5:16] for run in reversed(apx.log("job")) if run["outcome"] == "ran"]


def test_a_slot_runs_once_and_never_early(apx, job, tick):
    job(schedule="daily at 09:00")
    for when in ("08:59", "09:00:01", "09:00:30", "09:05"):
        tick(f"2027-01-04 {when}")
        assert ran(apx) == ([] if when == "08:59" else ["01-04T09:00"])


def test_after_a_week_off_each_routine_runs_once_and_the_rest_is_missed(apx, project, clock, tick, workspace):
    for number in range(200):
        project.routine(f"r{number}", schedule="0 * * * *", action="shell", command="true")
    apx.ok("apply")

    tick("2027-01-11 08:30")

    assert {tuple(routine["history"]) for routine in apx.json("routines")} == {("missed",) * 13 + ("ran",)}
    assert workspace.ledger.value("SELECT count(*) FROM runs") == 200 * 14
    assert apx.log("r7")[0]["slot"] == "2027-01-11T08:00:00+00:00"


def test_a_clock_set_back_repeats_no_slot(apx, job, tick):
    job(schedule="30 * * * *")
    for when in ("08:31", "09:31", "08:29", "08:31", "09:31", "10:31"):
        tick(f"2027-01-04 {when}")

    assert ran(apx) == ["01-04T08:30", "01-04T09:30", "01-04T10:30"]


def test_a_clock_that_was_a_year_ahead_silences_nothing(apx, job, tick):
    job(schedule="daily at 09:00")
    for when in ("2028-01-04 09:30", "2027-01-04 08:10", "2027-01-04 09:01"):
        tick(when)

    assert apx.log("job")[0]["slot"] == "2027-01-04T09:00:00+00:00"


def test_a_once_that_came_due_while_off_runs_and_an_edit_does_not_run_it_again(apx, job, tick):
    job(schedule="once at 2027-01-05 10:00")
    job(schedule="once at 2027-01-05 10:00", name="Edited before")
    tick("2027-02-01")
    job(schedule="once at 2027-01-05 10:00", command="echo edited after")
    tick("2027-02-02")

    assert apx.outcomes("job") == ["ran"]


def test_a_once_whose_file_was_away_at_its_time_is_marked_as_missed(apx, project, job, tick):
    job(schedule="once at 2027-01-05 10:00")
    (project.routines / "job.yaml").unlink()
    tick("2027-01-06")
    job(schedule="once at 2027-01-05 10:00")

    assert apx.outcomes("job") == ["missed"]


def test_a_once_that_a_change_of_zone_puts_in_the_past_runs_late_and_only_once(apx, job, tick):
    job(schedule="once at 2027-01-05 10:00")
    for zone in ("Asia/Tokyo", "UTC"):
        apx.configure(timezone=zone)
        tick("2027-01-05 08:00")
    tick("2027-01-06")

    assert apx.outcomes("job") == ["ran"]


def test_a_broken_config_does_not_stop_the_owner_from_stopping_a_routine(apx, job):
    job(schedule="daily at 09:00")
    (apx.home / "config.yaml").write_text("timezon: x")

    for command in (["pause"], ["resume"], ["routines", "off", "job"]):
        apx.ok(*command)

    assert "timezon" in apx.ok("status").out
    assert apx.json("routines")[0]["next"] is None


def test_a_due_slot_survives_an_edit_of_other_keys(apx, job, tick, clock):
    job(schedule="daily at 09:00")
    clock.set("2027-01-04 09:30")
    job(schedule="daily at 09:00", name="Renamed")
    tick("2027-01-04 09:31")

    assert ran(apx) == ["01-04T09:00"]


def test_an_interval_stays_put_through_edits_off_and_on_and_run_now(apx, job, clock):
    job(schedule="every 2h")
    first = apx.json("routines")[0]["next"]
    clock.advance(minutes=30)
    job(schedule="every 120m", name="Renamed")
    for command in ("off", "on", "run"):
        apx.ok("routines", command, "job")

    assert apx.json("routines")[0]["next"] == first
    assert first.startswith("2027-01-04T10:00")


def test_slots_count_from_when_a_routine_was_turned_on(apx, job, tick, clock):
    job(schedule="daily at 09:00", enabled=False)
    clock.set("2027-01-07 10:00")
    apx.ok("routines", "on", "job")
    tick("2027-01-07 10:01")

    assert apx.log("job") == []


@pytest.mark.parametrize(
    ("catch_up", "when", "outcome"),
    [("off", "09:00:50", "ran"), ("off", "09:02", "missed"), ("2h", "10:59", "ran"), ("2h", "11:01", "missed")],
)
def test_catch_up_says_how_old_a_slot_may_be(apx, job, tick, catch_up, when, outcome):
    job(schedule="daily at 09:00", catch_up=catch_up)
    tick(f"2027-01-04 {when}")

    assert apx.outcomes("job") == [outcome]


@pytest.mark.parametrize("target", [["job"], ["acme"], []])
def test_a_pause_changes_no_file_and_its_slots_are_not_owed(apx, project, job, tick, target):
    job(schedule="daily at 09:00")
    before = (project.routines / "job.yaml").read_bytes()

    apx.ok("pause", *target, "--until", "2027-01-06")
    assert apx.json("agenda")[0]["at"] == "2027-01-06T09:00:00+00:00"
    tick("2027-01-05 12:00")
    tick("2027-01-06 12:00")
    apx.ok("pause", *target)
    tick("2027-01-08 12:00")
    apx.ok("resume", *target)
    tick("2027-01-08 12:01")
    tick("2027-01-09 12:00")

    assert (ran(apx), len(apx.log("job"))) == (["01-06T09:00", "01-09T09:00"], 2)
    assert (project.routines / "job.yaml").read_bytes() == before


def test_slots_follow_the_configs_zone_unless_the_routine_names_one(apx, project, job, tick):
    project.routine("tokyo", schedule="daily at 09:00", timezone="Asia/Tokyo", action="shell", command="true")
    job(schedule="daily at 12:00")
    apx.configure(timezone="Europe/Madrid")
    tick("2027-01-04 08:01")

    assert [routine["next"] for routine in apx.json("routines")] == [
        "2027-01-04T12:00:00+01:00",
        "2027-01-05T01:00:00+01:00",
    ]


def test_the_agenda_lists_the_slots_to_come_in_order(apx, project, job):
    project.routine("other", schedule="mon, thu at 18:00", action="shell", command="true")
    job(schedule="weekdays at 09:00")

    assert len(apx.json("agenda")) == 7
    assert apx.json("agenda", "--from", "2027-01-07T09:00", "--until", "2027-01-08") == [
        {"at": "2027-01-07T09:00:00+00:00", "project": "acme", "routine": "job"},
        {"at": "2027-01-07T18:00:00+00:00", "project": "acme", "routine": "other"},
    ]
