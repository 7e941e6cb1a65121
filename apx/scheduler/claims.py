"""Turning due slots and requests into runs. A claim is on the disk before its run starts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from apx.ledger import answers, clones, conditions, projects, requests, routines, runs
from apx.ledger.conditions import ConditionKind
from apx.ledger.projects import Project
from apx.ledger.requests import Request
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import ANSWER_ORIGINS, MAX_RECENT_RUNS, Origin
from apx.notices import inbox
from apx.runs.context import RunClaim
from apx.schedule import Slots
from apx.schedule.durations import parse_duration
from apx.schedule.rules import holiday_problems
from apx.spec.actions import ACTIONS
from apx.system.clock import DAY
from apx.timetable.slots import move_past, slots_of
from apx.workspace import Workspace

# What an alert calls the requests that nothing would make again. A file that has arrived waits through a pause.
_WAITING_RUNS = {Origin.WEBHOOK: "webhook deliveries", Origin.AFTER: "runs after another routine"}


@dataclass(frozen=True)
class Candidate:
    """A routine that is ready to run, because of a request or, without one, a due slot."""

    routine: AppliedRoutine
    project: Project
    request: Request | None = None


def split_due_and_missed(
    slots: Slots, first_due: float, now: float, oldest_allowed: float
) -> tuple[float | None, list[float]]:
    """Return the one slot to run, if it is not too old, and the latest missed slots, oldest first."""
    newest_first = list(islice(slots.back_from(now, first_due), MAX_RECENT_RUNS))
    if not newest_first:
        newest_first = [first_due]
    latest, *earlier = newest_first
    if latest < oldest_allowed:
        missed = newest_first[: MAX_RECENT_RUNS - 1]
        return None, missed[::-1]
    return latest, earlier[::-1]


def claim_all(
    workspace: Workspace, candidates: Sequence[Candidate], owner: str, now: float, awake_since: float
) -> list[RunClaim]:
    """Claim runs in one transaction, skipping candidates that another process has taken or changed meanwhile."""
    ledger = workspace.ledger
    with ledger.transaction(), ledger.bookkeeping():
        routine_keys = [candidate.routine.key for candidate in candidates]
        idle = {routine.key: routine for routine in routines.idle(ledger, routine_keys)}
        updating = clones.pending(ledger)
        project_keys = {candidate.project.key for candidate in candidates}
        current_projects = {key: projects.by_key(ledger, key) for key in project_keys}
        claims = []
        for candidate in candidates:
            if idle.pop(candidate.routine.key, None) != candidate.routine:
                continue
            if current_projects[candidate.project.key] != candidate.project or candidate.project.key in updating:
                continue
            if candidate.request:
                claim = _claim_request(workspace, candidate, owner, now)
            else:
                claim = _claim_slot(workspace, candidate, owner, now, awake_since)
            if claim:
                claims.append(claim)
    return claims


def _claim_slot(
    workspace: Workspace, candidate: Candidate, owner: str, now: float, awake_since: float
) -> RunClaim | None:
    ledger, routine, project = workspace.ledger, candidate.routine, candidate.project
    assert routine.next_slot is not None
    # `catch_up` is about downtime: a slot that waited for the previous run, or for capacity, does not count as late.
    catch_up = json.loads(routine.spec).get("catch_up")
    oldest_allowed = awake_since - parse_duration(catch_up) if catch_up else 0
    slots = slots_of(routine, workspace.config)
    slot, missed = split_due_and_missed(slots, routine.next_slot, now, oldest_allowed)
    if slots.rules.exceptions and not _check_day(workspace, routine, slots, slot or missed[-1], now):
        # It was planned while holidays could not be looked up, or before this one was announced.
        move_past(workspace, routine, slot or missed[-1], now)
        return None
    runs.record_missed(ledger, routine.key, missed, Origin.SCHEDULE, now)
    move_past(workspace, routine, slot or missed[-1], now)
    if not slot:
        _alert_if_always_late(workspace, routine, slots, missed[-1], now)
        return None
    if catch_up:
        conditions.clear(ledger, ConditionKind.MISSED, routine.key)
    run_id = runs.claim(ledger, routine.key, slot, Origin.SCHEDULE, owner, project.revision, now)
    if not run_id:
        return None
    return RunClaim(run_id, routine, project, Origin.SCHEDULE, slot)


def _alert_if_always_late(
    workspace: Workspace, routine: AppliedRoutine, slots: Slots, missed: float, now: float
) -> None:
    """Alert when `catch_up` has kept a routine from running for days, if it makes no notice that would be missed."""
    if ACTIONS[routine.action].notifies or not json.loads(routine.spec).get("alert", True):
        return
    following = slots.after(missed)
    if now - (routine.last_success or routine.since) < 2 * DAY or (following and following - missed < DAY / 2):
        return
    text = (
        f"{routine.address} is not running. At its time, apx was off or asleep for longer than `catch_up` allows. "
        "Remove `catch_up` to run it late, or change its schedule."
    )
    conditions.record(workspace.ledger, ConditionKind.MISSED, routine.key, text=text, alert_at=now)
    workspace.wake_daemon()


def _check_day(workspace: Workspace, routine: AppliedRoutine, slots: Slots, slot: float, now: float) -> bool:
    """Say whether a slot's day is allowed. One that may be a holiday is, since work is not dropped, but that alerts."""
    day = datetime.fromtimestamp(slot, slots.zone).date()
    problems = list(holiday_problems(slots.rules.exceptions, day))
    if problems:
        text = f"{routine.address} runs on holidays too, since they cannot be looked up: {problems[0]}"
        conditions.record(workspace.ledger, ConditionKind.HOLIDAYS, routine.key, text=text, alert_at=now)
    else:
        conditions.clear(workspace.ledger, ConditionKind.HOLIDAYS, routine.key)
    return slots.rules.allows_day(day)


def _claim_request(workspace: Workspace, candidate: Candidate, owner: str, now: float) -> RunClaim | None:
    ledger, routine, project, request = workspace.ledger, candidate.routine, candidate.project, candidate.request
    assert request
    origin = Origin(request.origin)
    if not requests.is_waiting(ledger, request.id):
        return None
    is_off_or_paused = not routine.enabled or routine.paused_until > now
    # An answer to a removed routine still gets its run, which tells the owner why nothing was done.
    is_answer = origin in ANSWER_ORIGINS
    is_unattended = origin in (Origin.WEBHOOK, Origin.AFTER, Origin.FILE)
    if (routine.removed and not is_answer) or (is_unattended and is_off_or_paused):
        chat = requests.chat_of_run(ledger, requests.miss(ledger, request, now))
        if chat:
            _respond_that_it_is_gone(workspace, routine, chat, now)
        if origin in _WAITING_RUNS and not requests.has_waiting(ledger, routine.key, origin):
            _alert_to_missed_requests(workspace, routine, origin, now)
        return None
    run_id = runs.claim(ledger, routine.key, None, origin, owner, project.revision, now)
    assert run_id
    if is_answer:
        answers.record_run(ledger, request.id, run_id)
    return RunClaim(run_id, routine, project, origin, body=requests.take(ledger, request.id, run_id))


def _respond_that_it_is_gone(workspace: Workspace, routine: AppliedRoutine, chat: str, now: float) -> None:
    text = f"{routine.address} did not run: it was removed before it could start."
    inbox.record_chat_response(workspace, chat, text, now, routine.key)
    workspace.wake_daemon()


def _alert_to_missed_requests(workspace: Workspace, routine: AppliedRoutine, origin: Origin, now: float) -> None:
    text = (
        f"was paused, turned off or removed while {_WAITING_RUNS[origin]} were waiting, so they did not run. "
        "`apx runs` lists them as missed, and `apx runs retry RUN` runs one."
    )
    inbox.record_routine_alert(workspace, routine, text, now)
    # The outbox must hear of it, although a claim's writes wake nothing.
    workspace.wake_daemon()
