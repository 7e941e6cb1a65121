"""Recording how a run went. Call these functions inside a transaction."""

from datetime import datetime

from apx.ledger import routines, runs, usage
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin, Outcome
from apx.notices import inbox
from apx.notices.inbox import Kind, NewNotice
from apx.runs.context import RunContext
from apx.runs.results import PreResult, Result
from apx.spec.actions import ACTIONS
from apx.spec.routine import Routine
from apx.system.clock import DAY
from apx.system.home import HOME_PROJECT
from apx.workspace import Workspace

CANCELLED = "cancelled"
INTERRUPTED = "interrupted"


def record_action(run: RunContext, pre: PreResult, result: Result, now: float) -> None:
    """Record the action's notice and what it has dealt with. Both stand whatever `post` does."""
    if result.outcome is Outcome.NOTIFIED:
        inbox.record(run.workspace, _notice_for(run, result), now)
    if result.on_record:
        result.on_record()
    if run.spec.call == "changed" and not result.error:
        routines.record_pre_digest(run.workspace.ledger, run.routine.key, pre.digest)


def record_end(
    workspace: Workspace,
    run_id: int,
    routine: AppliedRoutine,
    spec: Routine,
    result: Result,
    *,
    acted: bool,
    started: float,
    now: float,
) -> bool:
    """Record the end of a run, and alert if the routine began to fail or recovered. Return True if it alerted."""
    ledger = workspace.ledger
    if not runs.finish(ledger, run_id, result.outcome, result.output, result.error, now):
        return False
    day = datetime.fromtimestamp(now, workspace.config.zone).date()
    usage.count_run(ledger, day, routine.key, result.outcome is Outcome.SKIPPED)
    if not result.error:
        routines.record_success(ledger, routine.key, started)
    if not (spec.alert and result.alerts) or result.error == CANCELLED:
        return False
    failing, alerted = routines.health(ledger, routine.key)
    alerted_recently = 0 <= now - (alerted or 0) < DAY
    if result.error and not failing and not alerted_recently:
        routines.set_health(ledger, routine.key, "action" if acted else "run", now)
        text = f"{routine.address} failed: {result.error}"
    # A closed gate says nothing about an action that was failing.
    elif failing and not result.error and (acted or failing != "action"):
        routines.set_health(ledger, routine.key, None, alerted)
        text = f"{routine.address} has recovered."
    else:
        return False
    inbox.record(workspace, NewNotice(text, Kind.ALERT, routine.key, channel=spec.channel), now)
    return True


def _notice_for(run: RunContext, result: Result) -> NewNotice:
    spec = run.spec
    if run.origin is Origin.OWNER:
        kind = Kind.REQUESTED
    elif spec.anchor:
        kind = Kind.ANCHOR
    else:
        kind = Kind.ORDINARY
    is_team_member = ACTIONS[spec.action].parkable and (spec.agent or HOME_PROJECT).lower() != HOME_PROJECT
    parkable = is_team_member and kind is Kind.ORDINARY
    return NewNotice(result.output, kind, run.routine.key, run.id, spec.channel, result.markdown, parkable)
