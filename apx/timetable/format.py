"""A routine's status, from the ledger alone."""

import json
import math
from datetime import tzinfo

from apx.ledger.routines import AppliedRoutine
from apx.system.clock import format_time


def describe_after(routine_id: str | None, when: str | None) -> str:
    if not routine_id:
        return ""
    if when == "failed":
        return f"after {routine_id} fails"
    return f"after {routine_id}"


def describe_timing(schedule: str, rules: str, after: str) -> str:
    """Join the words for a schedule, its calendar rules and the routine that it follows."""
    if after and schedule == "manual":
        return after
    return "; ".join(filter(None, (schedule, rules, after)))


def timing_of(routine: AppliedRoutine, schedule: str) -> str:
    """Say when a routine runs, with `schedule` as the words for its schedule."""
    if routine.schedule == "manual":
        return _after_of(routine) or schedule
    return describe_timing(schedule, routine.rules, _after_of(routine))


def _after_of(routine: AppliedRoutine) -> str:
    if not routine.after_routine:
        return ""
    return describe_after(routine.after_routine, json.loads(routine.spec)["after"].get("when"))


def describe_next_run(routine: AppliedRoutine, zone: tzinfo, now: float) -> str:
    """Say when a routine runs next, or why it does not."""
    if not routine.enabled:
        return "off"
    if routine.paused_until > now:
        if math.isinf(routine.paused_until):
            return "paused"
        return f"paused until {format_time(routine.paused_until, zone)}"
    if routine.next_slot is not None:
        when = format_time(routine.next_slot, zone)
        return f"{when} (due)" if routine.next_slot <= now else when
    if routine.schedule == "manual" and "files" in json.loads(routine.spec):
        return "when a file arrives"
    if routine.schedule == "manual":
        return "on request"
    if routine.runs_on and not routine.schedule.startswith("once") and "until" not in routine.rules:
        return "not on this machine"
    return "no more slots"
