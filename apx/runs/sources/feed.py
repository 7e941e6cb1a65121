"""`feed`: the items of RSS, Atom and JSON feeds."""

from apx.errors import ApxError
from apx.runs.context import RunContext
from apx.runs.sources import Item, ItemList, Reading, item_key
from apx.runs.sources.fetch import PostponedError, fetch_all

_MAX_PROBLEMS_NAMED = 5


async def read(run: RunContext) -> Reading:
    lists = []
    problems = []
    postponed = None
    for url, answer in zip(run.spec.feed, await fetch_all(run, run.spec.feed, "feed"), strict=True):
        if isinstance(answer, PostponedError):
            postponed = str(answer)
        elif isinstance(answer, ApxError):
            problems.append(str(answer))
        else:
            lists.append(ItemList(item_key(url), [Item(*item) for item in answer], is_history=True))
    problem = " ".join(problems[:_MAX_PROBLEMS_NAMED])
    if len(problems) > _MAX_PROBLEMS_NAMED:
        problem += f" {len(problems) - _MAX_PROBLEMS_NAMED} more failed too."
    if not lists and problem:
        raise ApxError(problem)
    # Under any other `call`, the items of a feed that has to wait would look as if they had been removed.
    if postponed and not problem and (not lists or run.spec.call != "new"):
        return Reading(postponed=postponed)
    return Reading(lists, separator="\n\n", problem=problem or None)
