"""Recording how a run went. Call these functions inside a transaction."""

from dataclasses import replace
from datetime import datetime

from apx.ledger import alerts, answers, handled, health, requests, routines, runs, usage
from apx.ledger.health import Failing
from apx.ledger.notices import Kind
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin, Outcome
from apx.notices.inbox import NewNotice, record_routine_alert
from apx.runs.after import request_followers
from apx.runs.chat_runs import report_to_chat
from apx.runs.context import RunContext
from apx.runs.health import Alert, after_failure, after_success
from apx.runs.input_problems import retry_hint
from apx.runs.results import PreResult, Result
from apx.runs.run_notices import record_notices, record_response
from apx.spec.routine import Routine
from apx.system.clock import format_time
from apx.workspace import Workspace

CANCELLED = "cancelled"
INTERRUPTED = "interrupted"


def record_action(run: RunContext, pre: PreResult, result: Result, now: float) -> None:
    """Record the action's notice and what it has dealt with. Both stand whatever `post` does."""
    record_notices(run, _notice_for(run, result), pre, result, now)
    if result.outcome is Outcome.NOTIFIED:
        health.restart_silence(run.workspace.ledger, run.routine.key, now)
    if result.on_record:
        result.on_record()
    if not result.error:
        _record_handled(run, pre, now)


def _record_handled(run: RunContext, pre: PreResult, now: float) -> None:
    ledger, routine_key = run.workspace.ledger, run.routine.key
    if run.spec.call == "changed":
        routines.record_pre_digest(ledger, routine_key, pre.digest)
    if pre.new_items:
        handled.add_items(ledger, routine_key, pre.new_items, now)
    if pre.seen is not None:
        handled.put_output(ledger, routine_key, pre.seen)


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
    """Record the end of a run, and its routine's health. Return True if the outbox may have an alert to send."""
    ledger = workspace.ledger
    if not runs.finish(ledger, run_id, result.outcome, result.output, result.error, now):
        return False
    day = datetime.fromtimestamp(now, workspace.config.zone).date()
    usage.count_run(ledger, day, routine.key, result.outcome is Outcome.SKIPPED)
    answer = answers.of_run(ledger, run_id)
    if answer:
        record_response(workspace, answer, routine, result, now, was_stopped=result.error in (CANCELLED, INTERRUPTED))
        return True
    if not result.error:
        routines.record_success(ledger, routine.key, started)
    request_followers(workspace, routine, result, acted=acted, now=now)
    if result.error and requests.kept_for(ledger, run_id):
        result = replace(result, error=f"{result.error}\n{retry_hint(run_id)}")
    has_news = False
    if result.outcome is not Outcome.CANCELLED:
        has_news = _record_health(workspace, routine, spec, result, acted=acted, started=started, now=now)
    chat = requests.chat_of_run(ledger, run_id)
    if chat:
        has_alerted = has_news and health.get(ledger, routine.key).alerted == started
        report_to_chat(workspace, run_id, routine, result, chat, has_alerted=has_alerted, now=now)
    return has_news or bool(chat)


def _record_health(
    workspace: Workspace,
    routine: AppliedRoutine,
    spec: Routine,
    result: Result,
    *,
    acted: bool,
    started: float,
    now: float,
) -> bool:
    """Update a routine's health after a run, with any alert that is due. Return True if it has changed."""
    ledger = workspace.ledger
    before = health.get(ledger, routine.key)
    alert = None
    if not spec.alert or (result.error and not result.alerts):
        after = before._replace(recovers_at=None)
    elif result.error:
        after, alert = after_failure(before, Failing.ACTION if acted else Failing.RUN, started)
    else:
        after = after_success(before, now, acted=acted)
    if after == before:
        return False
    health.put(ledger, routine.key, after)
    if alert:
        state = "failed"
        if alert is Alert.STILL_FAILING:
            state = f"is still failing, since {format_time(after.failing_since, workspace.config.zone)}"
        notice_id = record_routine_alert(workspace, routine, f"{state}: {result.error}", now)
        alerts.add(ledger, notice_id, alerts.failing(routine.key))
    return True


def _notice_for(run: RunContext, result: Result) -> NewNotice:
    spec = run.spec
    if run.origin is Origin.OWNER:
        kind = Kind.REQUESTED
    elif spec.anchor:
        kind = Kind.ANCHOR
    else:
        kind = Kind.ORDINARY
    parkable = spec.is_team_member and kind is Kind.ORDINARY
    return NewNotice(result.output, kind, run.routine.key, run.id, spec.channel, result.markdown, parkable)
