"""Turning due slots and requests into runs. A claim is on the disk before its run starts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from apx.ledger import projects, requests, routines, runs
from apx.ledger.projects import Project
from apx.ledger.requests import Request
from apx.ledger.routines import BARS, Applied
from apx.ledger.runs import Origin
from apx.reconcile.timetable import next_slot, slots_of
from apx.schedule import Slots
from apx.schedule.durations import parse_duration
from apx.workspace import Workspace


@dataclass(frozen=True)
class Candidate:
    routine: Applied
    project: Project
    request: Request | None = None


@dataclass(frozen=True)
class Claim:
    run_id: int
    routine: Applied
    project: Project
    origin: Origin
    slot: float | None = None
    body: bytes | None = None


def sort_out(slots: Slots, first_due: float, now: float, oldest_allowed: float) -> tuple[float | None, list[float]]:
    """The one slot to run, if it is not too old, and the latest of those that were missed, oldest first."""
    latest, *earlier = list(islice(slots.back_from(now, first_due), BARS)) or [first_due]
    if latest < oldest_allowed:
        return None, [latest, *earlier][: BARS - 1][::-1]
    return latest, earlier[::-1]


def claim_all(
    workspace: Workspace, candidates: Sequence[Candidate], owner: str, now: float, awake_since: float
) -> list[Claim]:
    """In one transaction. A candidate that another process has taken or changed meanwhile is passed over."""
    ledger = workspace.ledger
    with ledger.transaction():
        idle = {routine.key: routine for routine in routines.idle(ledger, (each.routine.key for each in candidates))}
        # A followed project's folder goes once a newer commit is applied, unless a run has been claimed in it.
        current = {key: projects.by_key(ledger, key) for key in {each.project.key for each in candidates}}
        claims = [
            _claim_request(workspace, each, owner, now)
            if each.request
            else _claim_slot(workspace, each, owner, now, awake_since)
            for each in candidates
            if idle.pop(each.routine.key, None) == each.routine and current[each.project.key] == each.project
        ]
    return [claim for claim in claims if claim]


def _claim_slot(workspace: Workspace, candidate: Candidate, owner: str, now: float, awake_since: float) -> Claim | None:
    ledger, routine, project = workspace.ledger, candidate.routine, candidate.project
    assert routine.next_slot is not None
    # `catch_up` is about downtime: a slot that waited for the previous run, or for room, is as good as new.
    catch_up = json.loads(routine.spec).get("catch_up")
    oldest_allowed = awake_since - parse_duration(catch_up) if catch_up else 0
    slot, missed = sort_out(slots_of(routine, workspace.config), routine.next_slot, now, oldest_allowed)
    runs.miss(ledger, routine.key, missed, Origin.SCHEDULE, now)
    routines.set_next_slots(ledger, [(next_slot(routine, workspace.config, now), routine.key)], now)
    run_id = slot and runs.claim(ledger, routine.key, slot, Origin.SCHEDULE, owner, project.revision, now)
    return Claim(int(run_id), routine, project, Origin.SCHEDULE, slot) if run_id else None


def _claim_request(workspace: Workspace, candidate: Candidate, owner: str, now: float) -> Claim | None:
    ledger, routine, project, request = workspace.ledger, candidate.routine, candidate.project, candidate.request
    assert request
    origin = Origin(request.origin)
    if not requests.is_waiting(ledger, request.id):
        return None
    if routine.removed or (origin is Origin.WEBHOOK and (not routine.enabled or routine.paused_until > now)):
        runs.miss(ledger, routine.key, [None], origin, now)
        requests.take(ledger, request.id)
        return None
    run_id = runs.claim(ledger, routine.key, None, origin, owner, project.revision, now)
    assert run_id
    return Claim(run_id, routine, project, origin, body=requests.take(ledger, request.id))
