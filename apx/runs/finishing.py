"""Writing down how a run went. Call these inside a transaction."""

from datetime import datetime

from apx.ledger import routines, runs, usage
from apx.ledger.routines import Applied
from apx.ledger.runs import Origin, Outcome
from apx.notices import inbox
from apx.notices.inbox import Draft, Kind
from apx.runs.context import Run
from apx.runs.results import Pre, Result
from apx.spec.routine import Routine
from apx.system.clock import DAY
from apx.system.home import HOME_PROJECT
from apx.workspace import Workspace

CANCELLED = "cancelled"
INTERRUPTED = "interrupted"


def record_action(run: Run, pre: Pre, result: Result, now: float) -> None:
    """The notice, and what the action has dealt with. They stand whatever `post` does."""
    if result.outcome is Outcome.NOTIFIED:
        inbox.record(run.workspace, _draft(run, result), now)
    if result.on_record:
        result.on_record()
    if run.spec.call == "changed" and not result.error:
        routines.record_handled(run.workspace.ledger, run.routine.key, pre.digest)


def record_end(
    workspace: Workspace,
    run_id: int,
    routine: Applied,
    spec: Routine,
    result: Result,
    *,
    acted: bool,
    started: float,
    now: float,
) -> bool:
    """True if that made an alert."""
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
    if result.error and not failing and not 0 <= now - (alerted or 0) < DAY:
        routines.set_health(ledger, routine.key, "action" if acted else "run", now)
        text = f"{routine.address} failed: {result.error}"
    # A closed gate says nothing about an action that was failing.
    elif failing and not result.error and (acted or failing != "action"):
        routines.set_health(ledger, routine.key, None, alerted)
        text = f"{routine.address} has recovered."
    else:
        return False
    inbox.record(workspace, Draft(text, Kind.ALERT, routine.key, channel=spec.channel), now)
    return True


def _draft(run: Run, result: Result) -> Draft:
    spec = run.spec
    kind = Kind.REQUESTED if run.origin is Origin.OWNER else Kind.ANCHOR if spec.anchor else Kind.ORDINARY
    is_team_member = spec.action in ("agent", "watch") and (spec.agent or HOME_PROJECT).lower() != HOME_PROJECT
    parkable = is_team_member and kind is Kind.ORDINARY
    return Draft(result.output, kind, run.routine.key, run.id, spec.channel, result.markdown, parkable)
