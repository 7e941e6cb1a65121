import pytest


@pytest.mark.parametrize(
    ("schedule", "warns"), [("monthly on the 1st at 09:00", True), ("0 9 1 * *", True), ("weekdays at 09:00", False)]
)
def test_the_plan_names_a_rare_slot_that_except_leaves_out(apx, project, clock, schedule, warns):
    project.routine("rent", action="shell", command="true", schedule=schedule, **{"except": ["2027-05-01..2027-05-03"]})

    assert ("leaves out 2027-05-01" in apx.ok("apply").out) == warns
