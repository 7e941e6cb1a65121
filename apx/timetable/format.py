"""A routine's status, from the ledger alone."""

import json
import math
from datetime import tzinfo

from apx.ledger.routines import AppliedRoutine
from apx.system.clock import format_time

_ON_ARRIVAL = "when a file arrives"


def describe_after(routine_id: str | None, when: str | None) -> str:
    if not routine_id:
        return ""
    if when == "failed":
        return f"after {routine_id} fails"
    return f"after {routine_id}"


def describe_triggers(after: str, *, has_files: bool) -> str:
    """Say what starts a routine besides its schedule."""
    return "; ".join(filter(None, (after, _ON_ARRIVAL if has_files else "")))


def describe_timing(schedule: str, rules: str, triggers: str) -> str:
    """Join the words for a schedule, its calendar rules and what else starts the routine."""
    if triggers and schedule == "manual":
        return triggers
    return "; ".join(filter(None, (schedule, rules, triggers)))


def timing_of(routine: AppliedRoutine, schedule: str) -> str:
    """Say when a routine runs, with `schedule` as the words for its schedule."""
    triggers = describe_triggers(_after_of(routine), has_files=_has_files(routine))
    if routine.schedule == "manual":
        return triggers or schedule
    return describe_timing(schedule, routine.rules, triggers)


def _has_files(routine: AppliedRoutine) -> bool:
    # A listing of thousands should not parse every routine.
    return '"files"' in routine.spec and "files" in json.loads(routine.spec)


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
    if routine.schedule == "manual" and _has_files(routine):
        return _ON_ARRIVAL
    if routine.after_routine:
        return f"waits for {routine.after_routine}"
    if routine.schedule == "manual":
        return "on request"
    if routine.runs_on and not routine.schedule.startswith("once") and "until" not in routine.rules:
        return "not on this machine"
    return "no more slots"
