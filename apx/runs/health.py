"""Deciding when to tell the owner that a routine is failing, is still failing, or has recovered."""

from enum import Enum, auto

from apx.ledger.health import Failing, Health
from apx.system.clock import DAY, HOUR, MINUTE, WEEK

# How long a recovery must last before it is announced. It is longer for a routine that has lately relapsed.
_RECOVERY_WAIT = HOUR
_RECOVERY_WAIT_AFTER_RELAPSE = DAY
# A daily run starts a moment earlier on some days than on others.
_JITTER = MINUTE


class Alert(Enum):
    FAILED = auto()
    STILL_FAILING = auto()


def after_failure(health: Health, failing: Failing, started: float) -> tuple[Health, Alert | None]:
    """Return a routine's health after a run that failed, and the alert that is due."""
    if health.failing is None:
        return health._replace(failing=failing, failing_since=started, alerted=started), Alert.FAILED
    health = health._replace(recovers_at=None)
    if failing is Failing.ACTION:
        health = health._replace(failing=failing)
    if started + _JITTER >= _next_reminder(health):
        return health._replace(alerted=started), Alert.STILL_FAILING
    return health, None


def after_success(health: Health, now: float, *, acted: bool) -> Health:
    """Return a routine's health after a run that did not fail. The outbox announces a recovery at `recovers_at`."""
    if health.failing is None or health.recovers_at is not None:
        return health
    # A closed gate says nothing about an action that was failing.
    if health.failing == Failing.ACTION and not acted:
        return health
    has_relapsed = health.failing_since - health.recovered < _RECOVERY_WAIT_AFTER_RELAPSE
    if has_relapsed:
        return health._replace(recovers_at=now + _RECOVERY_WAIT_AFTER_RELAPSE)
    return health._replace(recovers_at=now + _RECOVERY_WAIT)


def _next_reminder(health: Health) -> float:
    """Return when to mention a failure again: a day after it began, three days after, and then weekly."""
    if not health.alerted:
        return 0
    for delay in (DAY, 3 * DAY):
        if health.alerted + _JITTER < health.failing_since + delay:
            return health.failing_since + delay
    return health.alerted + WEEK
