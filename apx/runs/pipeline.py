"""One run, from start to end: `pre`, the gate, the action, the notice, `post`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from apx.errors import ApxError
from apx.ledger.runs import Outcome
from apx.ledger.steps import StepKind
from apx.runs import gate
from apx.runs.actions import action_named
from apx.runs.context import Run
from apx.runs.results import NOTHING_TO_SAY, Pre, Result, failed
from apx.schedule.durations import format_duration
from apx.system.clock import MINUTE

T = TypeVar("T")

COMMAND_TIMEOUT = 2 * MINUTE
_STATUS = {Outcome.FAILED: "failed", Outcome.SKIPPED: "skipped"}


async def until_post(run: Run) -> tuple[Pre, Result, bool]:
    """Everything before `post`, and whether the action took place."""
    pre = await _retrying(run, lambda: run_pre(run), lambda pre: pre.broken)
    if pre.broken and not is_shown_broken_pre(run, pre):
        return pre, failed(pre.broken), False
    if reason := gate.why_closed(run.spec.call, pre, run.routine.handled):
        return pre, Result(Outcome.SKIPPED, f"({reason})"), False
    return pre, await _retrying(run, lambda: _act(run, pre), lambda result: result.error), True


async def run_pre(run: Run) -> Pre:
    if not run.spec.pre:
        return Pre() if run.body is None else gate.read_body(run.body, run.mask)
    try:
        finished = await run.command(run.spec.pre, COMMAND_TIMEOUT, stdin=run.body)
    except ApxError as error:
        return Pre(exit_code=None, broken=str(error))
    pre = gate.read_pre(finished, run.spec.call, run.mask)
    run.step(StepKind.PRE, pre.output, run.spec.pre)
    return pre


def is_shown_broken_pre(run: Run, pre: Pre) -> bool:
    """An agent that is always called can tell the owner what went wrong, provided that `pre` ran at all."""
    return pre.happened and run.spec.action == "agent" and run.spec.call == "always"


async def run_post(run: Run, pre: Pre, result: Result) -> Result:
    assert run.spec.post
    variables = pre.variables | {
        "APX_LLM_OUTPUT": "" if result.outcome is Outcome.SKIPPED else _said(run, result),
        "APX_STATUS": _STATUS.get(result.outcome, "completed"),
        "APX_SKIPPED": "0" if run.called_model else "1",
    }
    try:
        finished = await run.command(run.spec.post, COMMAND_TIMEOUT, variables)
    except ApxError as error:
        return failed(result.error or str(error), result.output)
    stderr = finished.stderr.text(run.mask)
    run.step(StepKind.POST, (finished.stdout.text(run.mask) + stderr).strip(), run.spec.post)
    if finished.exit_code != 0:
        return failed(result.error or gate.failure("`post`", finished.exit_code, stderr), result.output)
    return result


def _said(run: Run, result: Result) -> str:
    """What the model answered, rather than how the log puts it."""
    if result.output != NOTHING_TO_SAY:
        return result.output
    return "SKIP" if run.called_model else ""


async def _act(run: Run, pre: Pre) -> Result:
    spec = run.spec
    try:
        # A shell command keeps its own time, so that what it printed before the end is not lost.
        async with asyncio.timeout(None if spec.action == "shell" else spec.timeout):
            result = await action_named(spec.action).perform(run, pre)
    except TimeoutError:
        return failed(
            f"It ran out of time: the limit is {format_duration(spec.timeout)}. Raise `timeout` if it needs more."
        )
    except ApxError as error:
        result = failed(str(error))
    return replace(result, output=_fit(run, result.output), error=result.error and _fit(run, result.error))


def _fit(run: Run, text: str) -> str:
    """Masked, and without the half characters that JSON can carry and SQLite cannot."""
    return run.mask(text).encode(errors="replace").decode()


async def _retrying(run: Run, attempt: Callable[[], Awaitable[T]], trouble: Callable[[T], str | None]) -> T:
    for retry in range(run.spec.retries):
        if not (reason := trouble(outcome := await attempt())):
            return outcome
        delay = min(2**retry, MINUTE)
        run.step(StepKind.NOTE, f"{reason} Trying again in {delay}s.")
        await asyncio.sleep(delay)
    return await attempt()
