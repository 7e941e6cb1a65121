"""`action: agent`: the agent answers the prompt."""

from apx.runs import consult
from apx.runs.context import Run
from apx.runs.results import Pre, Result


async def perform(run: Run, pre: Pre) -> Result:
    return await consult.consult(run, str(run.spec.prompt), pre)


async def preview(run: Run, pre: Pre) -> dict[str, str]:
    return await consult.preview(run, str(run.spec.prompt), pre)
