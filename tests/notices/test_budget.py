from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from apx.notices.budget import BudgetUsage, budget_delay
from apx.notices.quiet_hours import quiet_until
from apx.spec.budget import Budget
from apx.system.clock import iso

NEW_YORK = ZoneInfo("America/New_York")


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("hours", "moment", "end"),
    [
        ("22:00-07:30", "2027-01-04T21:59:59-05:00", None),
        ("22:00-07:30", "2027-01-04T22:00:00-05:00", "2027-01-05T07:30:00-05:00"),
        ("22:00-07:30", "2027-01-05T07:29:59-05:00", "2027-01-05T07:30:00-05:00"),
        ("22:00-07:30", "2027-01-05T07:30:00-05:00", None),
        ("1pm to 3pm", "2027-01-05T14:00:00-05:00", "2027-01-05T15:00:00-05:00"),
        ("off", "2027-01-05T03:00:00-05:00", None),
        ("22:00-07:30", "2027-03-13T23:00:00-05:00", "2027-03-14T07:30:00-04:00"),
        ("22:00-01:30", "2027-11-07T01:10:00-05:00", "2027-11-07T01:30:00-05:00"),
    ],
)
def test_quiet_hours_end_by_the_local_clock(hours, moment, end):
    assert iso(quiet_until(Budget(quiet_hours=hours).quiet_hours, at(moment), NEW_YORK), NEW_YORK) == end


def test_spacing_that_ends_in_quiet_hours_lasts_until_the_morning():
    now = at("2027-01-04T21:50:00-05:00")

    assert budget_delay(Budget(), BudgetUsage(used=1, last=now), None, now, NEW_YORK).until == at(
        "2027-01-05T07:30:00-05:00"
    )


def test_a_budget_that_is_off_holds_nothing():
    now = at("2027-01-04T23:00:00-05:00")

    assert budget_delay(Budget.model_validate("off"), BudgetUsage(99, {1: 99}, now), 1, now, NEW_YORK) is None
