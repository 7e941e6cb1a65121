"""`page`: the text of a web page."""

from apx.errors import ApxError
from apx.runs.context import RunContext
from apx.runs.sources import Reading
from apx.runs.sources.fetch import PostponedError, fetch_all


async def read(run: RunContext) -> Reading:
    assert run.spec.page
    (answer,) = await fetch_all(run, [run.spec.page], "page", select=run.spec.select)
    if isinstance(answer, PostponedError):
        return Reading(postponed=str(answer))
    if isinstance(answer, ApxError):
        raise answer
    return Reading(text=answer)
