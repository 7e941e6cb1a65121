"""Slots across a change of zone. A slot at a fixed time of day is known by its local date and time, and comes once."""

from datetime import UTC, datetime

from apx.ledger.routines import AppliedRoutine
from apx.schedule import Cron, Slots
from apx.schedule.cron import occurrences


def handled_until(routine: AppliedRoutine, slots: Slots, now: float) -> float:
    """Return the moment up to which a change of zone has left slots that have had their turn, or 0."""
    last = routine.last_slot
    # A slot before `since` was another schedule's, and one after `now` came by a clock that has since gone back.
    if last is None or not routine.since <= last <= now:
        return 0
    moved = _moved(last, routine.last_offset, slots)
    return moved + 1 if moved else 0


def moved_next_slot(routine: AppliedRoutine, slots: Slots) -> float | None:
    """Return the moment to which a change of zone has moved the stored next slot, or None if it has not."""
    if routine.next_slot is None:
        return None
    moved = _moved(routine.next_slot, routine.next_offset, slots)
    # The schedule may have been edited too.
    if moved and slots.after(moved - 1) == moved:
        return moved
    return None


def _moved(slot: float, offset: float | None, slots: Slots) -> float | None:
    """Return when a slot's local time comes in the zone of `slots`, or None if the slot stays where it is."""
    if offset is None or not (isinstance(slots.schedule, Cron) and slots.schedule.fixed_time):
        return None
    local = datetime.fromtimestamp(slot + offset, UTC).replace(tzinfo=slots.zone)
    moment = occurrences(local, fixed=True)[0]
    return None if moment == slot else moment
