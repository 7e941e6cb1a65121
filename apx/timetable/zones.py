"""Slots across a change of zone. A slot at a fixed time of day is known by its local date and time, and comes once."""

from datetime import UTC, datetime

from apx.ledger.routines import AppliedRoutine
from apx.schedule import Once, Slots
from apx.schedule.cron import occurrences
from apx.schedule.kinds import Several, has_fixed_time, parts_of
from apx.system.clock import utc_offset


def handled_until(routine: AppliedRoutine, slots: Slots, now: float) -> float:
    """Return the moment up to which a change of zone has left slots that have had their turn, or 0."""
    last = routine.last_slot
    # A slot before `since` was another schedule's, and one after `now` came by a clock that has since gone back.
    if last is None or not routine.since <= last <= now:
        return 0
    moved = _moved(last, routine.last_offset, slots)
    if not moved:
        return 0
    # A list may have an interval too, which need wait only as far as the last fixed time that would come again.
    repeated = next(_fixed_times(slots).back_from(moved, last), None)
    return repeated + 1 if repeated else 0


def moved_next_slot(routine: AppliedRoutine, slots: Slots) -> float | None:
    """Return the moment to which a change of zone has moved the stored next slot, or None if it has not."""
    if routine.next_slot is None:
        return None
    moved = _moved(routine.next_slot, routine.next_offset, slots)
    if not moved:
        return None
    fixed = _fixed_times(slots)
    first = fixed.after(moved - 1)
    # The schedule may have been edited too.
    if first == moved:
        return moved
    is_mixed = parts_of(fixed.schedule) != parts_of(slots.schedule)
    if is_mixed and first and first < routine.next_slot:
        # The stored slot was an interval's, and the move has jumped over this fixed time.
        return first
    return None


def _fixed_times(slots: Slots) -> Slots:
    return slots._replace(schedule=Several("", tuple(filter(has_fixed_time, parts_of(slots.schedule)))))


def _moved(slot: float, offset: float | None, slots: Slots) -> float | None:
    """Return when a slot's local time comes in the zone of `slots`, or None if the slot stays where it is."""
    if offset is None or offset == utc_offset(slot, slots.zone):
        return None
    if isinstance(slots.schedule, Once) or not any(map(has_fixed_time, parts_of(slots.schedule))):
        return None
    local = datetime.fromtimestamp(slot + offset, UTC).replace(tzinfo=slots.zone)
    return occurrences(local, fixed=True)[0]
