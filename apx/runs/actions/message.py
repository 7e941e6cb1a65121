"""`action: message`: send the routine's text, without a model."""

from apx.ledger.runs import Outcome
from apx.runs.context import RunContext
from apx.runs.results import NOTHING_TO_SAY, PreResult, Result
from apx.system.text import fill


async def perform(run: RunContext, pre: PreResult) -> Result:
    text = _render(run, pre)
    if not text:
        return Result(Outcome.RAN, NOTHING_TO_SAY)
    return Result(Outcome.NOTIFIED, text)


async def preview(run: RunContext, pre: PreResult) -> dict[str, str]:
    return {"message": _render(run, pre)}


def _render(run: RunContext, pre: PreResult) -> str:
    values = {"pre_output": pre.output, "last_success": run.last_success or "never"}
    return fill(run.spec.text or "", values).strip()
