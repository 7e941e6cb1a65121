"""`action: team`: tell the owner, in one message, what the other agents had to say."""

import asyncio
from collections.abc import Sequence
from itertools import accumulate

from apx.agents.readiness import has_model
from apx.ledger import messages, notices
from apx.ledger.notices import Notice
from apx.ledger.runs import Outcome
from apx.ledger.steps import StepKind
from apx.notices import inbox
from apx.runs import consult
from apx.runs.context import Run
from apx.runs.results import Pre, Result, failed
from apx.runs.telling import guided, marking
from apx.system.clock import friendly
from apx.system.text import one_line

NO_NEWS = "(no news)"
# Past this many characters a summary would cost too much and leave too much out, so the plain list goes.
LONGEST_FOR_A_MODEL = 60_000
# The model's share of the routine's timeout. The rest keeps time for the plain list.
_MODELS_SHARE = 0.9
_PROMPT = """\
The data holds what the owner's other agents have had to say since the last update. The owner has not seen it, and \
your answer is all that they will get. Write one message to read on a phone. Say which routine each thing comes from. \
Keep every figure, name, date, link and question; where a routine says the same thing twice, give the latest once. \
Leave no report out, and add no facts. No greeting. Never answer SKIP."""


async def perform(run: Run, pre: Pre) -> Result:
    if not (news := _news(run)):
        return Result(Outcome.SKIPPED, NO_NEWS)
    listed = _listed(run, news)
    result = await _summary(run, pre, listed) if _calls_model(run, listed) else Result(Outcome.RAN)
    if result.error:
        run.step(StepKind.NOTE, f"Sending the plain list. {result.error}")
        listed += f"\n\n(This is the plain list, as the model failed: {one_line(result.error, 200)})"
    if result.outcome != Outcome.NOTIFIED:
        result = Result(Outcome.NOTIFIED, listed, markdown=True, on_record=result.on_record)
    return marking(result, lambda: notices.hand_over(run.workspace.ledger, [notice.id for notice in news], run.id))


async def preview(run: Run, pre: Pre) -> dict[str, str]:
    if not (news := _news(run)):
        return {"news": "No notice is parked, so no model would be called."}
    listed = _listed(run, news)
    if not _calls_model(run, listed):
        return {"message": listed}
    return await consult.preview(run, guided(_PROMPT, run.spec), pre, listed)


def _news(run: Run) -> list[Notice]:
    """As many as one notice can hold, oldest first. Of two team updates at once, the first to start tells them."""
    ledger = run.workspace.ledger
    if any(other.action == "team" and other.run_id < run.id for other in messages.running(ledger)):
        return []
    parked = notices.parked(ledger)
    totals = accumulate(len(_entry(run, notice).encode()) + 2 for notice in parked)
    return [notice for notice, total in zip(parked, totals, strict=True) if total < inbox.LARGEST - 1024]


async def _summary(run: Run, pre: Pre, listed: str) -> Result:
    try:
        async with asyncio.timeout(run.spec.timeout * _MODELS_SHARE):
            return await consult.consult(run, guided(_PROMPT, run.spec), pre, listed)
    except TimeoutError:
        return failed("It took too long.")


def _calls_model(run: Run, listed: str) -> bool:
    return has_model(run.workspace, run.spec) and len(listed) <= LONGEST_FOR_A_MODEL


def _listed(run: Run, news: Sequence[Notice]) -> str:
    return "\n\n".join(_entry(run, notice) for notice in news)


def _entry(run: Run, notice: Notice) -> str:
    name, made = one_line(notice.routine_name or "apx"), friendly(notice.made, run.config.zone)
    return f"**{name}** · {notice.project} · {made}\n{notice.text}"
