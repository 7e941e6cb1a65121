"""The last alert about a routine is true."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.ledger.health import Failing, Health
from apx.runs.health import after_failure, after_success
from apx.system.clock import DAY, MINUTE

FAILED = "acme/job failed: The command exited with code 1."
RECOVERED = "acme/job has recovered."


@pytest.fixture
def job(apx, project, clock):
    """Lets some time pass, and then runs a routine that works or fails."""
    project.routine("job", action="shell", command="grep -q up state")
    apx.ok("apply")

    def job(state, **wait):
        clock.advance(**wait)
        project.file("state", state)
        apx("routines", "run", "job")

    return job


def test_a_recovery_is_announced_once_it_has_lasted_and_a_relapse_at_once(job, apx, clock):
    for state in ("down", "up", "down", "up"):
        job(state, minutes=20)
    assert apx.notices() == [FAILED]

    clock.advance(hours=1)
    apx.ok("serve", "--once")
    job("down", minutes=5)
    assert apx.notices() == [FAILED, RECOVERED, FAILED]

    job("up", minutes=5)
    job("up", hours=23)
    assert apx.notices() == [FAILED, RECOVERED, FAILED]
    job("up", hours=1)
    assert apx.notices()[3:] == [RECOVERED]


def test_a_routine_that_keeps_failing_is_mentioned_after_a_day_three_days_and_then_weekly(job, apx):
    days = []
    for day in range(26):
        job("down", days=1, seconds=-1)
        if len(apx.notices()) > len(days):
            days.append(day)

    assert days == [0, 1, 3, 10, 17, 24]
    assert apx.notices()[-1].startswith("acme/job is still failing, since ")


@given(st.lists(st.tuples(st.integers(1, 200), st.booleans()), max_size=200))
def test_however_a_routine_flaps_the_last_alert_is_true_and_alerts_are_few(story):
    health, now, alerts = Health(), 1e9, []
    for minutes, works in story:
        now += minutes * MINUTE
        if health.recovers_at and health.recovers_at <= now:
            alerts.append((health.recovers_at, "recovered"))
            health = health._replace(failing=None, recovers_at=None, recovered=health.recovers_at)
        if works:
            health = after_success(health, now, acted=True)
            assert health.failing is None or health.recovers_at <= now + DAY
        else:
            health, alert = after_failure(health, Failing.ACTION, now)
            if alert:
                alerts.append((now, "failing"))
            assert alerts[-1][1] == "failing"
    assert all(later[0] - earlier[0] >= DAY for earlier, later in zip(alerts, alerts[4:], strict=False))


def test_a_pre_that_only_complains_alerts_once_until_it_stops(apx, project):
    project.script("feed.sh", "cat feed | grep new\nexit 0")
    project.routine("job", action="message", text="{{pre_output}}", call="output", pre="./feed.sh")
    apx.ok("apply")

    def alerts_after_a_run():
        assert apx.json("routines", "run", "job")["outcome"] == "skipped"
        return len(apx.notices())

    assert [alerts_after_a_run(), alerts_after_a_run()] == [1, 1]
    assert "cat: feed: No such file" in apx.notices()[0]
    feed = project.file("feed", "old")
    assert alerts_after_a_run() == 1
    feed.unlink()
    assert alerts_after_a_run() == 2


def test_max_silence_alerts_once_and_counts_again_from_a_notice_or_the_end_of_a_pause(apx, project, clock):
    project.routine("job", action="message", text="News", max_silence="7d")
    apx.ok("apply")

    def alerts_after(days):
        clock.advance(days=days)
        apx.ok("serve", "--once")
        return sum("no notice for" in text for text in apx.notices())

    assert [alerts_after(6), alerts_after(1), alerts_after(30)] == [0, 1, 1]
    apx.ok("routines", "run", "job")
    assert alerts_after(6) == 1
    apx.ok("pause", "acme/job")
    assert alerts_after(30) == 1
    apx.ok("resume", "acme/job")
    assert [alerts_after(0), alerts_after(6), alerts_after(1)] == [1, 1, 2]


def test_a_closed_gate_is_no_recovery_from_a_failing_action(apx, project, clock):
    project.routine("job", action="shell", command="false", pre="cat queue", call="output")
    apx.ok("apply")
    for queue in ("work", "", ""):
        project.file("queue", queue)
        apx("routines", "run", "job")
        clock.advance(hours=2)

    assert apx.notices() == [FAILED]


def test_an_alert_that_arrives_after_its_recovery_says_that_it_is_over(job, apx, clock, telegram, unpaced):
    apx.configure(channels={"phone": telegram.config()})
    telegram.outage = telegram.refusal(401, "Unauthorized")
    job("down")
    job("up", minutes=1)
    telegram.outage = None

    clock.advance(hours=2)
    apx.ok("serve", "--once")

    assert "acme/job failed at Mon 4 Jan 08:00, and works again." in telegram.texts[-1]
