"""Where a routine stands, from the ledger alone."""

import math
from datetime import tzinfo

from apx.ledger.routines import Applied
from apx.system.clock import friendly


def next_in_words(routine: Applied, zone: tzinfo, now: float) -> str:
    """When it runs next, or why it does not."""
    if not routine.enabled:
        return "off"
    if routine.paused_until > now:
        return "paused" if math.isinf(routine.paused_until) else f"paused until {friendly(routine.paused_until, zone)}"
    if routine.next_slot is not None:
        return friendly(routine.next_slot, zone) + (" (due)" if routine.next_slot <= now else "")
    if routine.schedule == "manual":
        return "on request"
    return "not on this machine" if routine.runs_on and not routine.schedule.startswith("once") else "no more slots"
