"""Working out each routine's next slot."""

import json
import math
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from apx import schedule
from apx.ledger import next_slots, runs, settings
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin
from apx.schedule import Slots
from apx.schedule.rules import parse_rules
from apx.system.clock import utc_offset
from apx.timetable.zones import handled_until, moved_next_slot
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.spec.config import Config
    from apx.spec.config_summary import ConfigSummary

# Processes read the clock at slightly different moments; only a larger step back means that it was set.
_CLOCK_SLACK = 30


def slots_of(routine: AppliedRoutine, config: "Config | ConfigSummary") -> Slots:
    zone = config.zone_for(routine.timezone)
    return Slots(schedule.parse(routine.schedule), zone, routine.since, parse_rules(routine.rules))


def runs_here(machines: Collection[str], machine: str) -> bool:
    """Say whether this machine is among those named. The domain is optional, so `laptop` matches `Laptop.local`."""
    if not machines:
        return True
    names = {name.lower() for name in machines}
    full_name = machine.lower()
    short_name = full_name.partition(".")[0]
    return full_name in names or short_name in names


def is_for_this_machine(routine: AppliedRoutine, config: "Config | ConfigSummary") -> bool:
    return not routine.runs_on or runs_here(json.loads(routine.runs_on), config.machine)


def next_slot(routine: AppliedRoutine, config: "Config | ConfigSummary", now: float) -> float | None:
    slots = slots_of(routine, config)
    start = slots_start(routine, slots, config, now)
    if start is None:
        return None
    return slots.after(start)


def plan_slots(workspace: Workspace, now: float) -> None:
    """Give a next slot to each routine that has been left without one, or whose zone, machine or clock has changed."""
    ledger, config = workspace.ledger, workspace.config
    place = {"timezone": getattr(config.zone, "key", None) or "", "machine": config.machine}
    if any(settings.get(ledger, name) != value for name, value in place.items()):
        with ledger.transaction():
            next_slots.mark_for_replanning(ledger, due_after=now)
            moved = [each for each in next_slots.overdue(ledger, now) if moved_next_slot(each, slots_of(each, config))]
            _plan(workspace, moved, now)
            for name, value in place.items():
                settings.put(ledger, name, value)
    if next_slots.any_planned_after(ledger, now + _CLOCK_SLACK):
        with ledger.transaction():
            _plan(workspace, next_slots.planned_after(ledger, now + _CLOCK_SLACK), now)


def move_past(workspace: Workspace, routine: AppliedRoutine, slot: float, now: float) -> None:
    """Record that a routine's slots up to this one have been dealt with, and store its next."""
    offset = utc_offset(slot, workspace.config.zone_for(routine.timezone))
    if slot == routine.next_slot and routine.next_offset is not None:
        # The zone may have changed since the slot was planned.
        offset = routine.next_offset
    next_slots.set_last_slot(workspace.ledger, routine.key, slot, offset)
    routine = routine._replace(last_slot=slot, last_offset=offset)
    _store(workspace, [(routine, next_slot(routine, workspace.config, now))], now)


def _plan(workspace: Workspace, stale: Iterable[AppliedRoutine], now: float) -> None:
    _store(workspace, [(routine, _slot_to_plan(workspace, routine, now)) for routine in stale], now)


def _store(workspace: Workspace, planned: Iterable[tuple[AppliedRoutine, float | None]], now: float) -> None:
    config = workspace.config
    rows = []
    for routine, slot in planned:
        offset = None if slot is None else utc_offset(slot, config.zone_for(routine.timezone))
        rows.append((slot, offset, routine.key))
    next_slots.set_next_slots(workspace.ledger, rows, now)


def _slot_to_plan(workspace: Workspace, routine: AppliedRoutine, now: float) -> float | None:
    """Return the next slot to store. A `once` applied in good time never vanishes: it runs late or is marked missed."""
    config, ledger = workspace.config, workspace.ledger
    slots = slots_of(routine, config)
    start = slots_start(routine, slots, config, now)
    slot = None if start is None else slots.after(start)
    moved = moved_next_slot(routine, slots)
    if slot and moved and moved <= now and routine.paused_until <= now:
        # The new zone is already past its time, so it runs late.
        return moved
    if not isinstance(slots.schedule, schedule.Once):
        return slot
    # The same local time is another moment in another zone, and a change of zone must not run it again.
    if runs.ran_a_slot_since(ledger, routine.key, routine.since):
        return None
    if slot or start != now:
        return slot
    passed = slots.after(routine.since)
    if not passed:
        return slot
    if routine.next_slot:
        return passed
    runs.record_missed(ledger, routine.key, [passed], Origin.SCHEDULE, now)
    return None


def slots_start(routine: AppliedRoutine, slots: Slots, config: "Config | ConfigSummary", now: float) -> float | None:
    """Return the moment from which a routine's slots count, or None if it has none on this machine."""
    if routine.removed or not routine.enabled or math.isinf(routine.paused_until):
        return None
    if not is_for_this_machine(routine, config):
        return None
    return max(now, routine.paused_until, handled_until(routine, slots, now))
