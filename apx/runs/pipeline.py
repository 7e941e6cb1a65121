"""One run, from start to end: `pre`, the gate, the action, the notice, `post`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from apx.agents.checkouts import require_trusted_checkouts
from apx.errors import ApxError
from apx.ledger.runs import Outcome
from apx.ledger.steps import StepKind
from apx.runs import cut_input, gate, inputs
from apx.runs.actions import load_action
from apx.runs.attachments import take_snapshot, with_attachments
from apx.runs.commands import run_command
from apx.runs.context import RunContext
from apx.runs.results import NOTHING_TO_SAY, PreResult, Result, failed
from apx.spec.actions import ACTIONS
from apx.system.backoff import backoff
from apx.system.clock import MINUTE

T = TypeVar("T")

COMMAND_TIMEOUT = 2 * MINUTE
_GARBLED = "(The input is not UTF-8, so some characters were lost. Convert it, as with `| iconv -f latin1 -t utf-8`.)"
_STATUS = {Outcome.FAILED: "failed", Outcome.SKIPPED: "skipped"}


async def run_until_post(run: RunContext) -> tuple[PreResult, Result, bool]:
    """Run `pre`, the gate and the action. Return both results, and whether the action took place."""
    files_before = await take_snapshot(run)
    pre = await _with_retries(run, lambda: run_pre(run), lambda pre: pre.broken)
    if pre.broken and not agent_sees_pre_failure(run, pre):
        return pre, failed(pre.broken), False
    reason = gate.why_closed(run.spec.call, pre, run.routine.handled, run.spec.source or "pre")
    if reason:
        return pre, Result(Outcome.SKIPPED, f"({reason})"), False
    refusal = cut_input.why_command_cannot_start(run, pre)
    if refusal:
        return pre, failed(refusal), False
    inputs.record_input(run, pre)
    await run.wait_for_room()
    run.may_have_effects = not ACTIONS[run.spec.action].uses_model
    result = await _with_retries(run, lambda: run_action(run, pre), _reason_to_retry)
    if pre.is_garbled and result.outcome is Outcome.NOTIFIED:
        result = replace(result, output=f"{result.output}\n\n{_GARBLED}")
    return pre, await with_attachments(run, files_before, result), True


async def run_pre(run: RunContext) -> PreResult:
    """Read the run's input: its source, the output of its `pre`, or the body that started it."""
    spec = run.spec
    try:
        if spec.source:
            return await inputs.from_source(run, spec.source)
        if spec.pre:
            rule = gate.rule_for(spec.call)
            limit = inputs.stdout_limit(spec)
            finished = await run_command(
                run, spec.pre, COMMAND_TIMEOUT, step=StepKind.PRE, rule=rule, stdin=run.body, stdout_limit=limit
            )
        elif run.body is not None:
            finished = gate.body_as_output(run.body, run.redact, inputs.stdout_limit(spec))
        else:
            return PreResult()
        return await inputs.from_command(run, finished)
    except ApxError as error:
        return PreResult(exit_code=None, broken=str(error))


def agent_sees_pre_failure(run: RunContext, pre: PreResult) -> bool:
    """Tell whether a broken `pre` goes to the agent instead of failing the run.

    An agent that is always called can tell the owner what went wrong, provided that `pre` ran at all.
    """
    return pre.happened and ACTIONS[run.spec.action].sees_pre_failure and run.spec.call == "always"


async def run_post(run: RunContext, pre: PreResult, result: Result) -> Result:
    assert run.spec.post
    variables = pre.variables | {
        "APX_LLM_OUTPUT": _raw_answer(run, result),
        "APX_STATUS": _STATUS.get(result.outcome, "completed"),
        "APX_SKIPPED": "0" if run.called_model else "1",
    }
    try:
        finished = await run_command(run, run.spec.post, COMMAND_TIMEOUT, variables, step=StepKind.POST)
    except ApxError as error:
        return failed(result.error or str(error), result.output)
    if finished.exit_code != 0:
        return failed(result.error or gate.describe_failure("`post`", finished, run.redact), result.output)
    return result


def _raw_answer(run: RunContext, result: Result) -> str:
    """Return what the model answered, rather than the log's wording of it."""
    if result.outcome is Outcome.SKIPPED:
        return ""
    if result.output != NOTHING_TO_SAY:
        return result.output
    return "SKIP" if run.called_model else ""


async def run_action(run: RunContext, pre: PreResult) -> Result:
    spec = run.spec
    timeout = None if ACTIONS[spec.action].own_timeout else spec.timeout
    try:
        if ACTIONS[spec.action].uses_model:
            require_trusted_checkouts(run.workspace, run.project, run.routine)
        async with run.time_limit(timeout):
            return await load_action(spec.action).perform(run, pre)
    except TimeoutError:
        return failed(run.describe_timeout())
    except ApxError as error:
        return failed(str(error))


def _reason_to_retry(result: Result) -> str | None:
    return result.error if result.can_retry else None


async def _with_retries(run: RunContext, attempt: Callable[[], Awaitable[T]], error_of: Callable[[T], str | None]) -> T:
    """Call `attempt` until `error_of` finds no error in its outcome, or the routine's retries are used up."""
    for retry in range(run.spec.retries):
        outcome = await attempt()
        reason = error_of(outcome)
        if not reason:
            return outcome
        delay = backoff(retry, 1, MINUTE)
        run.add_step(StepKind.NOTE, f"{reason} Trying again in {delay:.0f}s.")
        await asyncio.sleep(delay)
    return await attempt()
