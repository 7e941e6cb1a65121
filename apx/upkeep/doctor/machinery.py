"""Checking what runs routines: the ledger, the projects' files, the sandbox and `apx serve`."""

import shutil
import time
from collections.abc import Iterator

from apx.errors import ApxError, LedgerError
from apx.extensions.proof import sandbox_problem
from apx.ledger import conditions, extensions, projects, routines, runs
from apx.ledger.projects import Project
from apx.reconcile.holds import way_out
from apx.reconcile.survey import survey
from apx.system.clock import HOUR, friendly
from apx.system.text import counted, one_line
from apx.upkeep.doctor.findings import Verdict, broken, ok, some_of, warning
from apx.upkeep.service import lifecycle
from apx.upkeep.service.supervisor import State
from apx.workspace import Workspace

_LEAST_FREE = 100 * 2**20
_MOST_PROBLEMS = 5
# A timer that calls `apx serve --once` is late by its own interval.
_OVERDUE = HOUR


def ledger(workspace: Workspace) -> Iterator[Verdict]:
    if (free := shutil.disk_usage(workspace.home.state).free) < _LEAST_FREE:
        yield warning(f"Only {free // 2**20} MiB is free on its disk, and nothing runs on a full one. Make some room.")
    if damage := workspace.ledger.integrity_problems():
        raise LedgerError(
            f"{workspace.home.ledger_file} is damaged ({one_line(damage[0])}). Stop `apx serve`. Then restore it "
            "from a backup, or move it away and run `apx apply` in each project."
        )
    yield ok(f"{workspace.home.ledger_file} is sound.")


def files(workspace: Workspace) -> Iterator[Verdict]:
    for project in projects.every(workspace.ledger):
        try:
            yield from list(_of_project(workspace, project)) or [ok(f"{project.name} is applied as its files stand.")]
        except (ApxError, OSError) as error:
            yield broken(f"{project.name} cannot be read: {error} Mend that, or run `apx projects rm {project.name}`.")


def last_runs(workspace: Workspace) -> Iterator[Verdict]:
    if failing := [f"{run.project}/{run.routine}" for run in runs.failing(workspace.ledger)]:
        yield warning(f"The last run of {some_of(failing)} failed. See why with `apx routines log {failing[0]}`.")
    for text in conditions.starting_with(workspace.ledger, "server:").values():
        yield warning(f"{text} Try it with `apx mcps test NAME`.")


def sandbox(workspace: Workspace) -> Iterator[Verdict]:
    yield from map(broken, conditions.starting_with(workspace.ledger, "extension:").values())
    plugins = [each.address for each in extensions.turned_on(workspace.ledger) if each.observe is not None]
    if not (problem := sandbox_problem()):
        yield ok("The sandbox for plugins holds.")
    elif plugins:
        yield broken(f"{some_of(plugins)} cannot run. {problem}")
    else:
        yield ok(f"No plugin is on, so none needs the sandbox yet. {problem}")


def serving(workspace: Workspace) -> Iterator[Verdict]:
    if lifecycle.installed(workspace.home):
        yield from _as_a_service(workspace)
    elif workspace.is_served:
        yield warning("`apx serve` is running, but will not come back after a restart. Run `apx service install`.")
    else:
        yield warning("`apx serve` is not running. Start it, or run `apx service install`.")


def overdue(workspace: Workspace) -> Iterator[Verdict]:
    slot = routines.first_slot_after(workspace.ledger, 0)
    if slot and slot < time.time() - _OVERDUE and not workspace.is_served:
        yield broken(f"A slot has been due since {friendly(slot, workspace.zone)}. Start `apx serve` to run it.")


def _of_project(workspace: Workspace, project: Project) -> Iterator[Verdict]:
    look = survey(workspace, project)
    problems = look.reading.problems
    yield from (broken(f"{project.name}/{problem}") for problem in problems[:_MOST_PROBLEMS])
    if (rest := len(problems) - _MOST_PROBLEMS) > 0:
        yield broken(f"{project.name} has {counted(rest, 'more problem')}. `apx diff` lists them all.")
    for hold in look.holds:
        yield warning(f"Changes to {project.name} are held, because {hold.reason}. {way_out(hold)}")
    if look.changes and not look.holds:
        yield warning(f"{project.name} has {counted(len(look.changes), 'change')} to apply. Run `apx apply`.")
    if fetching := conditions.starting_with(workspace.ledger, "fetch:").get(f"fetch:{project.key}"):
        yield warning(f"{fetching} Check the remote and your git credentials, then run `apx apply`.")


def _as_a_service(workspace: Workspace) -> Iterator[Verdict]:
    standing = lifecycle.standing(workspace)
    if not workspace.is_served:
        yield broken(
            f"`apx serve` is not running, and {standing.name} is {standing.state}. "
            f"See why with `{standing.logs}`, then start it with `apx service install`."
        )
    elif standing.state is State.RUNNING:
        yield ok(f"`apx serve` is running, as {standing.name}.")
    elif standing.state is State.STOPPED:
        yield warning(f"`apx serve` is running, but {standing.name} is stopped. Start it with `apx service install`.")
    yield from map(warning, standing.cautions)
