import pytest

from apx.scheduler import sleep


@pytest.fixture
def route(monkeypatch):
    """Sets what the routing table says to each look. The last answer lasts."""

    def route(*answers):
        left = list(answers)
        monkeypatch.setattr(sleep, "has_route", lambda: left.pop(0) if len(left) > 1 else left[0])
        return left

    return route


@pytest.mark.parametrize("restarts", [False, True], ids=["sleep", "start"])
@pytest.mark.parametrize(
    ("before", "after", "seconds", "waits"),
    [(True, False, 119, True), (True, False, 121, False), (True, True, 0, False), (False, False, 0, False)],
)
def test_runs_wait_up_to_two_minutes_for_a_route_that_was_there_before(
    workspace, route, restarts, before, after, seconds, waits
):
    route(before)
    machine = sleep.SleepDetector(workspace.ledger, 0)
    machine.record()
    route(after)
    if restarts:
        machine = sleep.SleepDetector(workspace.ledger, 3600)
    machine.observe(3600)

    assert machine.is_waiting_for_network(3600 + seconds) == waits


def test_a_pass_at_boot_runs_a_late_slot_once_the_network_is_up(apx, project, clock, route):
    project.routine("job", schedule="daily at 09:00", action="shell", command="true")
    apx.ok("apply")
    route(True)
    apx.ok("serve", "--once")
    clock.set("2027-01-04 09:30")
    answers = route(False, False, False, True)

    assert "no network yet" in apx.ok("serve", "--once").err
    assert (answers, apx.outcomes("job")) == ([True], ["ran"])
