import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from apx.ledger import next_slots, runs
from apx.ledger.runs import Outcome
from apx.scheduler.claims import Candidate, claim_all
from apx.system.clock import HOUR
from apx.timetable.slots import plan_slots
from tests.support.apx import moment

ZONES = "UTC", "Europe/Madrid", "Europe/London", "America/New_York", "Asia/Kathmandu", "Pacific/Auckland", "US/Hawaii"


@pytest.fixture
def live(apx, project, clock):
    """Goes through pairs of a time in UTC and the zone from then on, and returns the local slots that ran."""

    def live(*steps, in_routine=False, serves=True):
        for number, (when, zone) in enumerate(steps):
            clock.set(f"2027-01-{when}")
            apx.configure(timezone="UTC" if in_routine else zone)
            keys = {"timezone": zone} if in_routine else {}
            project.routine("job", schedule="daily at 09:00", action="shell", command="echo $APX_SLOT", **keys)
            apx.ok("apply")
            if serves or number == len(steps) - 1:
                apx.ok("serve", "--once")
        return [run["output"][8:22] for run in reversed(apx.log("job"))]

    return live


@pytest.mark.parametrize("in_routine", [False, True])
def test_a_slot_that_has_run_does_not_come_again_further_west(apx, live, in_routine):
    madrid, london = "Europe/Madrid", "Europe/London"
    steps = ("04 07:00", madrid), ("04 08:01", madrid), ("04 08:30", london)
    live(*steps, in_routine=in_routine)
    apx.ok("pause")
    apx.ok("resume")
    assert apx.json("agenda")[0]["at"] == "2027-01-05T09:00:00+00:00"

    assert len(live(("04 09:01", london), in_routine=in_routine)) == 1
    assert len(live(("05 09:01", london), in_routine=in_routine)) == 2


@pytest.mark.parametrize("in_routine", [False, True])
def test_a_slot_that_a_move_east_puts_in_the_past_runs_late(live, in_routine):
    steps = ("04 07:00", "Europe/London"), ("04 08:30", "Europe/Madrid"), ("04 09:01", "Europe/Madrid")

    assert len(live(*steps, in_routine=in_routine)) == 1


def test_a_slot_that_came_due_while_apx_was_off_runs_once_in_the_new_zone(live):
    assert live(("04 07:00", "Europe/Madrid"), ("04 08:30", "Europe/London"), serves=False) == []
    assert live(("04 09:01", "Europe/London")) == ["04T09:00:00+00"]


@pytest.mark.parametrize("seed", range(20))
def test_however_the_zone_changes_each_local_day_has_one_slot(apx, project, workspace, clock, seed):
    dice, ledger = random.Random(seed), workspace.ledger
    start = dice.choice(["2027-03-10", "2027-03-24", "2027-10-27"])
    clock.set(start)
    project.routine("job", schedule=f"daily at {dice.randrange(24)}:17", action="shell", command="true")
    apx.ok("apply")
    now, zone, days, last_id = moment(start), "UTC", [], 0
    for _ in range(120):
        now += dice.choice([0.1, 1, 1, 3, 3, 30]) * HOUR
        if days and dice.random() < 0.3:
            zone = dice.choice(ZONES)
            apx.configure(timezone=zone)
            vars(workspace).pop("config", None)
        plan_slots(workspace, now)
        due = [Candidate(job, workspace.project("acme")) for job in next_slots.due(ledger, now, ["shell"], [], 1)]
        for claim in claim_all(workspace, due, "me", now, now):
            runs.finish(ledger, claim.run_id, Outcome.RAN, "", None, now)
        for run in reversed(runs.latest(ledger, 5)):
            if run.id > last_id:
                assert run.slot <= now
                days.append(datetime.fromtimestamp(run.slot, ZoneInfo(zone)).date())
                last_id = run.id

    assert len(days) > 10
    assert days == [days[0] + timedelta(days=number) for number in range(len(days))]
