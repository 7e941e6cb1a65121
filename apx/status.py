"""What is running and what needs the owner, gathered once for `apx status`, the panel and the metrics."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from enum import StrEnum
from typing import NamedTuple

from apx.errors import InvalidFileError, Problem
from apx.ledger import buttons, conditions, deliveries, holds, next_slots, notices, projects, routines, runs
from apx.ledger.conditions import Condition, ConditionKind
from apx.ledger.holds import Hold, HoldKind
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import RunRecord
from apx.notices.buttons import why_lapsed
from apx.spec.actions import ACTIONS
from apx.spec.config_summary import ConfigSummary, load_summary
from apx.system.clock import format_time
from apx.system.home import Home
from apx.system.text import pluralize
from apx.trust.checkout import why_foreign
from apx.workspace import Workspace

_DISK_FULL_BYTES = 2**20


class RunProblem(StrEnum):
    FAILING = "failing"
    PROPOSAL = "proposal"
    DISK = "disk"


NeedKind = RunProblem | ConditionKind
NEED_KINDS: tuple[NeedKind, ...] = (*RunProblem, *ConditionKind)

# These conditions only time an alert. What they are about is read from its source, which is fuller and never stale.
_READ_FROM_SOURCE = (
    ConditionKind.HELD,
    ConditionKind.FOREIGN,
    ConditionKind.INVALID,
    ConditionKind.CONFIG,
    ConditionKind.CHANNEL,
)

WAITING_KINDS = (ConditionKind.FETCH, ConditionKind.FOREIGN, ConditionKind.SCRIPT)
_HEADINGS: dict[NeedKind, str] = {
    RunProblem.FAILING: "Failing",
    ConditionKind.HELD: "Held",
    ConditionKind.INVALID: "Invalid",
    ConditionKind.CONFIG: "Invalid",
    **dict.fromkeys(WAITING_KINDS, "Waiting"),
}


class Need(NamedTuple):
    """One thing that needs the owner. It concerns the whole machine if it names no project."""

    kind: NeedKind
    text: str
    project: str | None = None
    routine: str | None = None

    @property
    def heading(self) -> str:
        return _HEADINGS.get(self.kind, "Needs you")


@dataclass(frozen=True)
class Status:
    serving: bool
    projects: list[Project]
    paused: list[Project]
    pauses: dict[str, float]
    """When each pause ends, by the name of its project or the address of its routine."""
    routine_counts: dict[int, int]
    """By project key."""
    next_slot: float | None
    running: list[RunRecord]
    failing: list[RunRecord]
    notices: dict[str, int]
    """The number in each state."""
    holds: dict[str, list[Hold]]
    """By project name."""
    problems: dict[str, list[Problem]]
    """By project name."""
    config_error: str | None
    needs_you: list[Need]


def gather_status(workspace: Workspace) -> Status:
    ledger = workspace.ledger
    now = time.time()
    all_projects = projects.list_all(ledger)
    config, config_error = _read_config(workspace)
    paused = [project for project in all_projects if project.is_paused(now)]
    pauses = {project.name: project.paused_until or 0 for project in paused}
    pauses |= {routine.address: routine.paused_until for routine in routines.paused(ledger, now)}
    status = Status(
        serving=workspace.is_served,
        projects=all_projects,
        paused=paused,
        pauses=pauses,
        routine_counts=routines.counts(ledger),
        next_slot=next_slots.first_slot_after(ledger, 0),
        running=runs.running(ledger),
        failing=runs.failing(ledger),
        notices=notices.counts(ledger),
        holds={project.name: holds.holds(ledger, project.key) for project in all_projects},
        problems={project.name: holds.problems(ledger, project.key) for project in all_projects},
        config_error=config_error,
        needs_you=[],
    )
    full_disk = describe_full_disk(workspace.home)
    if full_disk:
        status.needs_you.append(Need(RunProblem.DISK, full_disk))
    status.needs_you.extend(_needs_of_projects(workspace, status))
    status.needs_you.extend(_needs_of_proposals(workspace, now))
    if config_error:
        # The daemon's wording adds that it goes on with the last good config.
        recorded = conditions.text_of(ledger, ConditionKind.CONFIG) if status.serving else None
        status.needs_you.append(Need(ConditionKind.CONFIG, recorded or config_error))
    status.needs_you.extend(_needs_of_channels(workspace, status, config))
    current = [each for each in conditions.active(ledger) if _is_current(each, config, now)]
    status.needs_you.extend(_needs_of_conditions(workspace, current, all_projects))
    return status


def describe_next_slot(slot: float, zone: tzinfo) -> str:
    if slot > time.time():
        return f"next slot is {format_time(slot, zone)}"
    return f"next slot has been due since {format_time(slot, zone)}"


def describe_full_disk(home: Home) -> str | None:
    if home.free_bytes() >= _DISK_FULL_BYTES:
        return None
    return f"The disk of {home.state} is full, so runs may fail or not start. Make some room."


def describe_pauses(pauses: dict[str, float], zone: tzinfo) -> str:
    return ", ".join(
        name if math.isinf(end) else f"{name} until {format_time(end, zone)}" for name, end in pauses.items()
    )


def _read_config(workspace: Workspace) -> tuple[ConfigSummary | None, str | None]:
    """Read the config from its file, since the daemon's workspace keeps the last good one."""
    try:
        return load_summary(workspace.home), None
    except InvalidFileError as error:
        return None, str(error)


def _needs_of_projects(workspace: Workspace, status: Status) -> Iterator[Need]:
    for run in status.failing:
        yield Need(RunProblem.FAILING, f"{run.project}/{run.routine}: {run.error}", run.project, run.routine)
    for project in status.projects:
        refusal = why_foreign(workspace, project)
        if refusal:
            yield Need(ConditionKind.FOREIGN, refusal, project.name)
        for hold in status.holds[project.name]:
            if refusal and hold.kind is HoldKind.GIT:
                continue
            yield Need(ConditionKind.HELD, f"{project.name}, because {hold.reason}", project.name)
        for problem in status.problems[project.name]:
            yield Need(ConditionKind.INVALID, f"{project.name}/{problem}", project.name)


def _needs_of_proposals(workspace: Workspace, now: float) -> Iterator[Need]:
    for button in buttons.open_proposals(workspace.ledger, now):
        routine = routines.by_key(workspace.ledger, button.routine_key)
        if button.call and not why_lapsed(workspace, button, routine, now):
            text = f"{routine.address} waits for your approval of {button.call.name}, in notice {button.notice_id}."
            yield Need(RunProblem.PROPOSAL, text, routine.project, routine.id)


def _needs_of_channels(workspace: Workspace, status: Status, config: ConfigSummary | None) -> Iterator[Need]:
    """Yield each channel whose last send failed, or else the notices that a working one has refused."""
    outages = [
        outage
        for name, outage in deliveries.outages(workspace.ledger).items()
        if not outage.asked and (config is None or name in config.channels)
    ]
    for outage in outages:
        yield Need(ConditionKind.CHANNEL, f"Sending to `{outage.channel}` fails: {outage.reason.rstrip('.')}.")
    failed = status.notices.get(notices.State.FAILED)
    if failed and not outages:
        yield Need(ConditionKind.CHANNEL, f"{pluralize(failed, 'notice')} could not be sent.")


def _is_current(condition: Condition, config: ConfigSummary | None, now: float) -> bool:
    """Tell whether a condition is to be listed. Some stay in the ledger after midnight or an edit has ended them."""
    if condition.kind in _READ_FROM_SOURCE:
        return False
    if condition.kind is ConditionKind.DAILY_TOKENS:
        if config is None:
            return False
        return condition.is_about(datetime.fromtimestamp(now, config.zone).date(), config.daily_tokens)
    if condition.kind is ConditionKind.DOUBT and config is not None:
        return any(map(condition.is_about, config.channels))
    if condition.kind is ConditionKind.FALLBACK and config is not None:
        return any(map(condition.is_about, config.models_with_fallback))
    return True


def _needs_of_conditions(workspace: Workspace, current: list[Condition], all_projects: list[Project]) -> Iterator[Need]:
    project_names = {project.key: project.name for project in all_projects}
    routine_keys = [each.routine_key for each in current if each.routine_key is not None]
    routines_by_key = {routine.key: routine for routine in routines.by_keys(workspace.ledger, routine_keys)}
    for condition in current:
        if condition.routine_key in routines_by_key:
            routine = routines_by_key[condition.routine_key]
            if _still_applies(condition.kind, routine):
                yield Need(condition.kind, condition.text, routine.project, routine.id)
        elif condition.project_key in project_names:
            yield Need(condition.kind, condition.text, project_names[condition.project_key])
        elif condition.project_key is None and condition.routine_key is None:
            yield Need(condition.kind, condition.text)


def _still_applies(kind: ConditionKind, routine: AppliedRoutine) -> bool:
    """Tell whether a condition that only a run clears can still hold, now that its routine may have been edited."""
    if kind is ConditionKind.HOLIDAYS:
        return not routine.removed and "holidays" in routine.rules
    if kind is ConditionKind.SKILL:
        return not routine.removed and bool(routine.enabled) and ACTIONS[routine.action].uses_model
    if kind is ConditionKind.MISSED:
        return routine.next_slot is not None and "catch_up" in routine.spec
    return True
