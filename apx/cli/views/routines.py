"""Printing routines, for `apx routines`."""

import time
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from functools import lru_cache

from apx.cli.common import warn_if_not_served
from apx.cli.output import Cell, Piece, Styled, echo, echo_table
from apx.cli.views.runs import OUTCOME_BARS
from apx.ledger.routines import AppliedRoutine
from apx.system.clock import iso
from apx.timetable.format import describe_next_run, timing_of
from apx.workspace import Workspace


def echo_routines(routines: list[AppliedRoutine], bars: Mapping[int, tuple[str, ...]], zone: tzinfo) -> None:
    """Print a table of routines, with a legend. `bars` has the recent outcomes of each, by its key."""
    now = time.time()
    rows = (_row(routine, bars[routine.key], zone, now) for routine in routines)
    echo_table(("routine", "action", "schedule", "next", "last runs"), rows)
    legend: list[Piece] = []
    for outcome, bar in OUTCOME_BARS.items():
        legend += [bar, f" {outcome}  "]
    echo(*legend)


def echo_next_run(workspace: Workspace, routine: AppliedRoutine) -> None:
    from apx import schedule
    from apx.reconcile.lint import RoutineLinter
    from apx.spec.stored_routine import StoredRoutine

    now = time.time()
    next_run = describe_next_run(routine, workspace.zone, now)
    timing = timing_of(routine, schedule.describe_schedule(routine.schedule))
    if next_run == timing:
        echo(f"{routine.address}: {timing}.")
    else:
        echo(f"{routine.address}: {timing}. Next: {next_run}.")
    linter = RoutineLinter(workspace, workspace.project(routine.project), now)
    for note in linter.lint(StoredRoutine(routine.spec)):
        echo(Styled("note:", "cyan"), f" {note}")
    warn_if_not_served(workspace)


def routine_as_json(routine: AppliedRoutine, bars: Sequence[str], zone: tzinfo) -> dict[str, object]:
    return {
        "id": routine.id,
        "project": routine.project,
        "action": routine.action,
        "enabled": bool(routine.enabled),
        "paused": routine.paused_until > time.time(),
        "schedule": routine.schedule,
        "next": iso(routine.next_slot, zone),
        "history": bars,
    }


def _row(routine: AppliedRoutine, outcomes: tuple[str, ...], zone: tzinfo, now: float) -> tuple[Cell, ...]:
    next_run = describe_next_run(routine, zone, now)
    timing = timing_of(routine, routine.schedule)
    return routine.address, routine.action, timing, next_run, _bars(outcomes)


@lru_cache(maxsize=1024)
def _bars(outcomes: tuple[str, ...]) -> Cell:
    return tuple(OUTCOME_BARS[outcome] for outcome in outcomes)
