"""Starting the routines whose `after` names one that has just ended."""

import json

from apx.ledger import requests, routines
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin, Outcome
from apx.notices import inbox
from apx.runs.results import NOTHING_TO_SAY, Result
from apx.timetable.slots import is_for_this_machine
from apx.workspace import Workspace


def request_followers(
    workspace: Workspace, routine: AppliedRoutine, result: Result, *, acted: bool, now: float
) -> None:
    """Queue their runs. Call this in the transaction that ends the run, so that a crash loses and repeats none."""
    ending = _ending(result, acted)
    if not ending:
        return
    ledger = workspace.ledger
    for follower in routines.following(ledger, routine):
        if json.loads(follower.spec)["after"].get("when", "succeeded") != ending:
            continue
        if not follower.enabled or follower.paused_until > now or not is_for_this_machine(follower, workspace.config):
            continue
        request_id = requests.add(ledger, follower.key, Origin.AFTER, now, body=_body(result).encode())
        if requests.count_waiting(ledger, follower.key) > requests.MAX_WAITING:
            _miss(workspace, follower, request_id, now)


def _miss(workspace: Workspace, follower: AppliedRoutine, request_id: int, now: float) -> None:
    """Miss a request that finds the queue full. One alert covers a backlog."""
    has_alerted = requests.has_overflowed(workspace.ledger, follower.key)
    run_id = requests.miss(workspace.ledger, requests.Request(request_id, follower.key, Origin.AFTER), now)
    if has_alerted:
        return
    text = (
        f"is not keeping up with the routine that it follows: {requests.MAX_WAITING} runs are waiting, so more are "
        f"missed. `apx runs retry {run_id}` runs the first of those, and `apx runs` lists them."
    )
    inbox.record_routine_alert(workspace, follower, text, now)
    workspace.wake_daemon()


def _ending(result: Result, acted: bool) -> str | None:
    if result.outcome is Outcome.FAILED:
        return "failed"
    if acted and result.outcome in (Outcome.RAN, Outcome.NOTIFIED):
        return "succeeded"
    return None


def _body(result: Result) -> str:
    """Return the run's output, under the reason for its failure if it failed."""
    output = "" if result.output == NOTHING_TO_SAY else result.output
    return "\n\n".join(filter(None, (result.error, output)))
