"""Recording what was wrong with a run's input, and alerting once. Call these functions inside a transaction."""

from apx.ledger import health, requests
from apx.ledger.runs import Origin, Outcome
from apx.ledger.steps import StepKind
from apx.notices.inbox import record_routine_alert
from apx.runs import cut_input
from apx.runs.context import RunContext
from apx.runs.results import PreResult, Result


def record_complaint(run: RunContext, pre: PreResult, now: float) -> bool:
    """Alert if `pre` has begun to exit 0 with nothing but a complaint. Return True if it alerted."""
    if not run.spec.alert or not pre.happened or pre.broken:
        return False
    before = health.get(run.workspace.ledger, run.routine.key)
    if before.complained == bool(pre.complaint):
        return False
    health.put(run.workspace.ledger, run.routine.key, before._replace(complained=bool(pre.complaint)))
    if not pre.complaint:
        return False
    text = (
        f"may be broken: `pre` exited 0, but printed only this, on stderr: {pre.complaint.rstrip('.')}. "
        "If that is expected, add `2>/dev/null` to it."
    )
    record_routine_alert(run.workspace, run.routine, text, now)
    return True


def record_fate_of_input(run: RunContext, pre: PreResult, result: Result, *, acted: bool, now: float) -> bool:
    """Drop a body that has been dealt with whole, and alert if inputs have begun to be cut. Return True if it did."""
    ledger = run.workspace.ledger
    loss = cut_input.describe_loss(run, pre, result, acted=acted)
    if run.body is not None and not (result.error or loss):
        requests.drop_body(ledger, run.id)
    # A run that was stopped may have been anywhere in its work.
    is_untouched = result.outcome is Outcome.FAILED and (pre.happened or pre.broken) and not run.may_have_effects
    if run.origin is Origin.WEBHOOK and is_untouched:
        requests.allow_repeat(ledger, run.id)
    if loss:
        run.add_step(StepKind.NOTE, f"It {loss}")
    if not run.spec.alert or not (pre.happened or acted):
        return False
    before = health.get(ledger, run.routine.key)
    if before.cut_told and not cut_input.is_cut(run, pre, result):
        health.put(ledger, run.routine.key, before._replace(cut_told=False))
    if before.cut_told or not loss:
        return False
    health.put(ledger, run.routine.key, before._replace(cut_told=True))
    text = f"{loss} Until an input fits, only the transcripts say this again."
    if run.body is not None:
        text += f"\n{retry_hint(run.id)}"
    record_routine_alert(run.workspace, run.routine, text, now)
    return True


def retry_hint(run_id: int) -> str:
    return f"`apx runs retry {run_id}` runs it again with the same input. For later runs like it, see `apx runs`."
