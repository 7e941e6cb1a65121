"""Checking what runs routines: the ledger, git, the sandbox and `apx serve`."""

import time
from collections.abc import Iterator

from apx.doctor.result import CheckResult, broken, ok, warning
from apx.errors import LedgerError
from apx.extensions.plugins.self_test import sandbox_problem
from apx.ledger import conditions, extensions, next_slots, passes, runs
from apx.ledger.conditions import ConditionKind
from apx.service import install
from apx.service.supervisor import ServiceState
from apx.status import describe_full_disk
from apx.system import git
from apx.system.clock import HOUR, format_time
from apx.system.text import join_first, one_line
from apx.workspace import Workspace

_MIB = 2**20
_DISK_LOW_BYTES = 100 * _MIB
# A timer that calls `apx serve --once` is late by its own interval.
_OVERDUE_AFTER = HOUR


def check_ledger(workspace: Workspace) -> Iterator[CheckResult]:
    free = workspace.home.free_bytes()
    full_disk = describe_full_disk(workspace.home)
    if full_disk:
        yield broken(full_disk)
    elif free < _DISK_LOW_BYTES:
        yield warning(f"Only {free // _MIB} MiB is free on its disk, and nothing runs on a full one. Make some room.")
    damage = workspace.ledger.integrity_problems()
    if damage:
        raise LedgerError(
            f"{workspace.home.ledger_file} is damaged ({one_line(damage[0])}). Stop `apx serve`. Then restore it "
            "from a backup, or move it away and run `apx apply` in each project."
        )
    yield ok(f"{workspace.home.ledger_file} is sound.")


def check_git(workspace: Workspace) -> Iterator[CheckResult]:
    try:
        git.require_supported_git()
    except git.GitError as error:
        yield broken(str(error))


def check_last_runs(workspace: Workspace) -> Iterator[CheckResult]:
    failing = [f"{run.project}/{run.routine}" for run in runs.failing(workspace.ledger)]
    if failing:
        yield warning(f"The last run of {join_first(failing)} failed. See why with `apx routines log {failing[0]}`.")


def check_extensions(workspace: Workspace) -> Iterator[CheckResult]:
    for condition in conditions.active(workspace.ledger, ConditionKind.EXTENSION):
        yield broken(condition.text)
    plugins = [each.address for each in extensions.list_enabled(workspace.ledger) if each.observe is not None]
    problem = sandbox_problem()
    if not problem:
        yield ok("The sandbox for plugins holds.")
    elif plugins:
        yield broken(f"{join_first(plugins)} cannot run. {problem}")
    else:
        yield ok(f"No plugin is on, so none needs the sandbox yet. {problem}")


def check_daemon(workspace: Workspace) -> Iterator[CheckResult]:
    if install.installed_definition(workspace.home):
        yield from _check_service(workspace)
    elif workspace.is_served:
        yield warning("`apx serve` is running, but will not come back after a restart. Run `apx service install`.")
    elif passes.is_on_timer(workspace.ledger, time.time()):
        yield ok(f"`apx serve --once` last ran {format_time(passes.latest(workspace.ledger), workspace.zone)}.")
    else:
        yield warning("`apx serve` is not running. Start it, or run `apx service install`.")


def check_overdue_slots(workspace: Workspace) -> Iterator[CheckResult]:
    slot = next_slots.first_slot_after(workspace.ledger, 0)
    # A slot that a pass has left waits for something else, which has a finding of its own.
    if slot and passes.latest(workspace.ledger) < slot < time.time() - _OVERDUE_AFTER and not workspace.is_served:
        yield broken(f"A slot has been due since {format_time(slot, workspace.zone)}. Start `apx serve` to run it.")


def _check_service(workspace: Workspace) -> Iterator[CheckResult]:
    status = install.service_status(workspace)
    if not workspace.is_served:
        yield broken(
            f"`apx serve` is not running, and {status.name} is {status.state}. "
            f"See why with `{status.logs}`, then start it with `apx service install`."
        )
    elif status.state is ServiceState.RUNNING:
        yield ok(f"`apx serve` is running, as {status.name}.")
    elif status.state is ServiceState.STOPPED:
        yield warning(f"`apx serve` is running, but {status.name} is stopped. Start it with `apx service install`.")
    yield from map(warning, status.cautions)
