"""`action: team`: tell the owner, in one message, what the other agents had to say."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from apx.agents.preflight import has_model
from apx.ledger import deliveries, notices
from apx.ledger.notices import Notice
from apx.ledger.runs import Outcome
from apx.ledger.steps import StepKind
from apx.notices import inbox
from apx.runs.actions import agent
from apx.runs.actions.agent import with_owner_guidance
from apx.runs.context import RunContext
from apx.runs.results import PreResult, Result, failed
from apx.spec.actions import ACTIONS
from apx.spec.routine import Routine
from apx.system.clock import format_time
from apx.system.text import one_line

NO_NEWS = "(no news)"
# Past this many characters a summary would cost too much and leave too much out, so the plain list goes.
MAX_CHARS_FOR_MODEL = 60_000
# The model's share of the routine's timeout. The rest keeps time for the plain list.
_MODEL_TIMEOUT_SHARE = 0.9
_EXCERPT_LENGTH = 80
_PROMPT = """\
The data holds what the owner's other agents have had to say since the last update. The owner has not seen it, and \
your answer is all that they will get. Write one message to read on a phone. Say which routine each thing comes from. \
Keep every figure, name, date, link and question; where a routine says the same thing twice, give the latest once. \
Leave no report out, and add no facts. No greeting. Never answer SKIP."""


def prompt_for(spec: Routine) -> str:
    return with_owner_guidance(_PROMPT, spec)


async def perform(run: RunContext, pre: PreResult) -> Result:
    news = _parked_notices(run)
    if not news:
        return Result(Outcome.SKIPPED, NO_NEWS)
    plain_list = _format_list(run, news)
    if _calls_model(run, plain_list):
        result = await _summarize(run, pre, plain_list)
    else:
        result = Result(Outcome.RAN)
    if result.error:
        run.add_step(StepKind.NOTE, f"Sending the plain list. {result.error}")
        plain_list += f"\n\n(This is the plain list, as the model failed: {one_line(result.error, 200)})"
    if result.outcome != Outcome.NOTIFIED:
        result = Result(Outcome.NOTIFIED, plain_list, markdown=True, on_record=result.on_record)
    else:
        result = replace(result, output=f"{result.output}\n\n{_format_sources(news)}")
    notice_ids = [notice.id for notice in news]
    return result.also_record(lambda: notices.attach_to_team_run(run.workspace.ledger, notice_ids, run.id))


async def preview(run: RunContext, pre: PreResult) -> dict[str, str]:
    news = _parked_notices(run)
    if not news:
        return {"news": "No notice is parked, so no model would be called."}
    plain_list = _format_list(run, news)
    if not _calls_model(run, plain_list):
        return {"message": plain_list}
    return await agent.preview_agent(run, prompt_for(run.spec), pre, plain_list)


def _parked_notices(run: RunContext) -> list[Notice]:
    """Return as many parked notices as one notice can hold, oldest first.

    If two team updates run at once, the first to start reports them.
    """
    ledger = run.workspace.ledger
    active = deliveries.active_runs(ledger)
    if any(ACTIONS[other.action].gathers_parked and other.run_id < run.id for other in active):
        return []
    parked = notices.parked(ledger)
    totals = accumulate(len(_format_entry(run, notice).encode()) + 2 for notice in parked)
    return [notice for notice, total in zip(parked, totals, strict=True) if total < inbox.MAX_NOTICE_SIZE - 1024]


async def _summarize(run: RunContext, pre: PreResult, plain_list: str) -> Result:
    try:
        async with run.time_limit(run.spec.timeout * _MODEL_TIMEOUT_SHARE):
            return await agent.run_agent(run, prompt_for(run.spec), pre, plain_list)
    except TimeoutError:
        return failed("It took too long.")


def _calls_model(run: RunContext, plain_list: str) -> bool:
    return has_model(run.workspace, run.spec) and len(plain_list) <= MAX_CHARS_FOR_MODEL


def _format_sources(news: Sequence[Notice]) -> str:
    """List every notice that a summary stands for, since the model may have left one out."""
    lines = [f"- {one_line(notice.routine_name or 'apx')}: {one_line(notice.text, _EXCERPT_LENGTH)}" for notice in news]
    return "\n".join(["This update covers:", "", *dict.fromkeys(lines)])


def _format_list(run: RunContext, news: Sequence[Notice]) -> str:
    return "\n\n".join(_format_entry(run, notice) for notice in news)


def _format_entry(run: RunContext, notice: Notice) -> str:
    name = one_line(notice.routine_name or "apx")
    made = format_time(notice.made, run.config.zone)
    return f"**{name}** · {notice.project} · {made}\n{notice.text}"
