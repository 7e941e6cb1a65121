"""`action: message`: send the routine's text, without a model."""

from apx.ledger.runs import Outcome
from apx.runs.context import RunContext
from apx.runs.results import NOTHING_TO_SAY, PreResult, Result
from apx.spec.placeholders import fill, placeholders_in


async def perform(run: RunContext, pre: PreResult) -> Result:
    if _lacks_its_output(run, pre):
        return Result(Outcome.SKIPPED, "(`pre` exited with code 1 and printed nothing)")
    text = _render(run, pre)
    if not text:
        return Result(Outcome.RAN, NOTHING_TO_SAY)
    return Result(Outcome.NOTIFIED, text)


async def preview(run: RunContext, pre: PreResult) -> dict[str, str]:
    return {"message": _render(run, pre)}


def _lacks_its_output(run: RunContext, pre: PreResult) -> bool:
    """Tell whether the text is built around the output of a `pre` that said "no"."""
    if run.spec.call != "always" or pre.exit_code == 0 or pre.printed:
        return False
    return "pre_output" in placeholders_in(run.spec.text)


def _render(run: RunContext, pre: PreResult) -> str:
    values = {"pre_output": pre.output, "changes": pre.changes or "", "last_success": run.last_success or "never"}
    return fill(run.spec.text or "", values).strip()
