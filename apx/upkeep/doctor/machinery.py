"""Checking what runs routines: the ledger, the sandbox and `apx serve`."""

import shutil
import time
from collections.abc import Iterator

from apx.errors import LedgerError
from apx.extensions.proof import sandbox_problem
from apx.ledger import conditions, extensions, routines, runs
from apx.system.clock import HOUR, friendly
from apx.system.text import one_line
from apx.upkeep.doctor.findings import Verdict, broken, ok, some_of, warning
from apx.upkeep.service import lifecycle
from apx.upkeep.service.supervisor import State
from apx.workspace import Workspace

_MIB = 2**20
_DISK_FULL_BYTES = _MIB
_DISK_LOW_BYTES = 100 * _MIB
# A timer that calls `apx serve --once` is late by its own interval.
_OVERDUE_AFTER = HOUR


def ledger(workspace: Workspace) -> Iterator[Verdict]:
    free = shutil.disk_usage(workspace.home.state).free
    if free < _DISK_FULL_BYTES:
        yield broken(f"The disk of {workspace.home.state} is full, so nothing can run. Make some room.")
    elif free < _DISK_LOW_BYTES:
        yield warning(f"Only {free // _MIB} MiB is free on its disk, and nothing runs on a full one. Make some room.")
    damage = workspace.ledger.integrity_problems()
    if damage:
        raise LedgerError(
            f"{workspace.home.ledger_file} is damaged ({one_line(damage[0])}). Stop `apx serve`. Then restore it "
            "from a backup, or move it away and run `apx apply` in each project."
        )
    yield ok(f"{workspace.home.ledger_file} is sound.")


def last_runs(workspace: Workspace) -> Iterator[Verdict]:
    failing = [f"{run.project}/{run.routine}" for run in runs.failing(workspace.ledger)]
    if failing:
        yield warning(f"The last run of {some_of(failing)} failed. See why with `apx routines log {failing[0]}`.")


def sandbox(workspace: Workspace) -> Iterator[Verdict]:
    yield from map(broken, conditions.starting_with(workspace.ledger, "extension:").values())
    plugins = [each.address for each in extensions.turned_on(workspace.ledger) if each.observe is not None]
    problem = sandbox_problem()
    if not problem:
        yield ok("The sandbox for plugins holds.")
    elif plugins:
        yield broken(f"{some_of(plugins)} cannot run. {problem}")
    else:
        yield ok(f"No plugin is on, so none needs the sandbox yet. {problem}")


def serving(workspace: Workspace) -> Iterator[Verdict]:
    if lifecycle.installed(workspace.home):
        yield from _check_service(workspace)
    elif workspace.is_served:
        yield warning("`apx serve` is running, but will not come back after a restart. Run `apx service install`.")
    else:
        yield warning("`apx serve` is not running. Start it, or run `apx service install`.")


def overdue(workspace: Workspace) -> Iterator[Verdict]:
    slot = routines.first_slot_after(workspace.ledger, 0)
    if slot and slot < time.time() - _OVERDUE_AFTER and not workspace.is_served:
        yield broken(f"A slot has been due since {friendly(slot, workspace.zone)}. Start `apx serve` to run it.")


def _check_service(workspace: Workspace) -> Iterator[Verdict]:
    status = lifecycle.standing(workspace)
    if not workspace.is_served:
        yield broken(
            f"`apx serve` is not running, and {status.name} is {status.state}. "
            f"See why with `{status.logs}`, then start it with `apx service install`."
        )
    elif status.state is State.RUNNING:
        yield ok(f"`apx serve` is running, as {status.name}.")
    elif status.state is State.STOPPED:
        yield warning(f"`apx serve` is running, but {status.name} is stopped. Start it with `apx service install`.")
    yield from map(warning, status.cautions)
