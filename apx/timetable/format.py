"""A routine's status, from the ledger alone."""

import json
import math
from datetime import tzinfo

from apx.ledger.routines import AppliedRoutine
from apx.system.clock import format_time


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
    if routine.runs_on and not routine.schedule.startswith("once"):
        return "not on this machine"
    return "no more slots"
