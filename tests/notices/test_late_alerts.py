"""An alert that had to wait says what is true when it goes."""

import time

import pytest

from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from apx.notices.all_clear import clear_and_tell
from apx.system.clock import DAY, HOUR
from tests.support.channels import TelegramServer

DOWN = TelegramServer.refusal(502, "Bad Gateway")
UNAUTHORIZED = TelegramServer.refusal(401, "Unauthorized")


@pytest.fixture
def run(notifier, telegram, project, apx, clock):
    project.routine("site", action="shell", command="test -e up")
    apx.ok("apply")

    def run(*, works, then):
        project.file("up", "")
        if not works:
            (project.folder / "up").unlink()
        apx("routines", "run", "site")
        clock.shift(then)
        notifier.deliver()

    return run


def after_the_outage(notifier, telegram, clock):
    telegram.outage = None
    clock.shift(HOUR)
    notifier.deliver()
    assert set(notifier.states()) == {"sent"}
    return [line for text in telegram.texts for line in text.splitlines() if line and " · " not in line]


@pytest.mark.parametrize("outage", [DOWN, UNAUTHORIZED])
def test_a_failure_its_reminder_and_its_recovery_come_as_one_line(run, notifier, telegram, clock, outage):
    telegram.outage = outage
    run(works=False, then=DAY)
    run(works=False, then=HOUR)
    run(works=True, then=HOUR)

    (line,) = after_the_outage(notifier, telegram, clock)
    assert line.startswith("acme/site failed from Mon 4 Jan 12:00 to Tue 5 Jan 12:00, and works again. The error was: ")
    assert "exited" in line


def test_a_recovery_does_not_overtake_a_failure_that_was_refused(run, notifier, telegram, clock):
    telegram.outage = UNAUTHORIZED
    run(works=False, then=HOUR)
    run(works=True, then=0)
    telegram.outage = None

    (line,) = after_the_outage(notifier, telegram, clock)
    assert line.startswith("acme/site failed at Mon 4 Jan 12:00, and works again.")


def test_a_routine_that_fails_again_is_not_said_to_work(run, notifier, telegram, clock):
    telegram.outage = DOWN
    for works in (False, True, False):
        run(works=works, then=HOUR)

    first, second = after_the_outage(notifier, telegram, clock)
    assert first.startswith("acme/site failed at Mon 4 Jan 12:00, and then recovered.")
    assert second.startswith("acme/site failed: ")


def test_an_old_alert_that_is_sent_again_ends_with_the_latest(run, telegram, apx):
    for works in (False, True, False):
        run(works=works, then=HOUR)
    apx.ok("inbox", "resend", 2)

    assert telegram.texts[-1].splitlines()[-1].startswith("Since then: acme/site failed: ")


def test_a_failure_that_was_heard_gets_a_plain_recovery(run, notifier, telegram, clock):
    run(works=False, then=HOUR)
    telegram.outage = DOWN
    run(works=True, then=HOUR)

    assert after_the_outage(notifier, telegram, clock)[1:] == ["acme/site has recovered."]


@pytest.mark.parametrize("has_all_clear", [True, False])
def test_any_other_problem_that_is_over_says_so(notifier, telegram, clock, has_all_clear):
    workspace, telegram.outage = notifier.workspace, DOWN
    conditions.record(workspace.ledger, ConditionKind.FETCH, 1, text="acme cannot be fetched.", alert_at=time.time())
    notifier.deliver()
    clock.shift(HOUR)
    if has_all_clear:
        clear_and_tell(workspace, ConditionKind.FETCH, 1, "acme can be fetched again.", time.time())
    else:
        conditions.clear(workspace.ledger, ConditionKind.FETCH, 1)

    assert after_the_outage(notifier, telegram, clock) == [
        "This was so from Mon 4 Jan 12:00 to Mon 4 Jan 13:00, and is no longer: acme cannot be fetched."
    ]
