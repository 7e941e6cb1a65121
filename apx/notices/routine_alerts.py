"""The alerts about a routine that come with time and not with a run: a recovery that has lasted, and `max_silence`."""

import math

from apx.ledger import alerts, health, routines
from apx.ledger.health import SilenceLimit
from apx.notices.inbox import record_routine_alert
from apx.schedule.durations import parse_duration
from apx.timetable.slots import is_for_this_machine
from apx.workspace import Workspace


def raise_routine_alerts(workspace: Workspace, now: float) -> float | None:
    """Record the alerts that are due, and return when the next one may be."""
    wake_times = [_announce_recoveries(workspace, now)]
    for limit in health.silence_limits(workspace.ledger, now):
        wake_times.append(_watch_silence(workspace, limit, now))
    return min(filter(None, wake_times), default=None)


def _announce_recoveries(workspace: Workspace, now: float) -> float | None:
    ledger = workspace.ledger
    first = health.first_recovery_at(ledger)
    if first is None or first > now:
        return first
    with ledger.transaction():
        for routine in routines.by_keys(ledger, health.take_recoveries(ledger, now)):
            if not routine.removed:
                notice_id = record_routine_alert(workspace, routine, "has recovered.", now)
                last_failure = alerts.last_failure_at(ledger, routine.key) or now
                alerts.add_all_clear(ledger, notice_id, alerts.failing(routine.key), last_failure)
    return health.first_recovery_at(ledger)


def _watch_silence(workspace: Workspace, limit: SilenceLimit, now: float) -> float | None:
    """Alert if the routine has been silent for too long. The count starts again after it was off or paused."""
    ledger, key = workspace.ledger, limit.routine_key
    quiet_since = limit.quiet_since
    if not limit.is_active:
        if quiet_since != math.inf:
            health.restart_silence(ledger, key, math.inf)
        return limit.paused_until if now < limit.paused_until < math.inf else None
    if quiet_since == math.inf:
        quiet_since = now
        health.restart_silence(ledger, key, now)
    if limit.told:
        return None
    due = max(quiet_since, limit.paused_until) + parse_duration(limit.max_silence)
    if due > now:
        return due
    with ledger.transaction():
        current = health.get(ledger, key)
        # Another process may have alerted, or recorded a notice, since `limit` was read.
        if current.silence_told or current.quiet_since not in (None, quiet_since):
            return None
        health.put(ledger, key, current._replace(silence_told=True))
        routine = routines.by_key(ledger, key)
        if is_for_this_machine(routine, workspace.config):
            text = f"has made no notice for {limit.max_silence}, its `max_silence`. Check what it watches."
            record_routine_alert(workspace, routine, text, now)
    return None
