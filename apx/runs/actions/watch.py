"""`action: watch`: tell the owner what is newly overdue, coming due, waiting or quiet."""

import time
from dataclasses import replace

from apx.agents.preflight import has_model
from apx.ledger.runs import Outcome
from apx.runs.actions import agent
from apx.runs.actions.agent import with_owner_guidance
from apx.runs.context import RunContext
from apx.runs.results import PreResult, Result
from apx.spec.routine import Routine
from apx.tasks import signals, signals_scan
from apx.tasks.signals_scan import NewSignals

NOTHING_NEW = "(nothing new)"
_PROMPT = """\
You keep watch over the owner's tasks and commitments. The data lists what has newly come to need attention; \
"you" in it is the owner. Write them one short message to read on a phone: the most pressing first, a line for each \
item, with its number, any person and date, and the next step where that is clear. Mention every item, and add no \
facts. No greeting. Answer SKIP only if the owner's guidance says that none of them matters."""


def prompt_for(spec: Routine) -> str:
    return with_owner_guidance(_PROMPT, spec)


async def perform(run: RunContext, pre: PreResult) -> Result:
    findings = await _scan(run)
    if not findings.new:
        result = Result(Outcome.SKIPPED, NOTHING_NEW)
    elif has_model(run.workspace, run.spec):
        result = await agent.run_agent(run, prompt_for(run.spec), pre, _format_list(run, findings))
    else:
        result = Result(Outcome.NOTIFIED, _format_list(run, findings))
    if result.outcome == Outcome.FAILED:
        return result
    if findings.remaining and result.outcome == Outcome.NOTIFIED:
        result = replace(
            result, output=f"{result.output}\n\n{findings.remaining:,} more will follow in the next watch."
        )
    return result.also_record(lambda: findings.mark_told(run.workspace.ledger))


async def preview(run: RunContext, pre: PreResult) -> dict[str, str]:
    findings = await _scan(run)
    if not findings.new:
        return {"signals": "Nothing is new, so no model would be called."}
    if not has_model(run.workspace, run.spec):
        return {"message": _format_list(run, findings)}
    return await agent.preview_agent(run, prompt_for(run.spec), pre, _format_list(run, findings))


async def _scan(run: RunContext) -> NewSignals:
    return await signals_scan.scan(run.workspace, run.project, run.routine.key, run.spec.watch, time.time())


def _format_list(run: RunContext, findings: NewSignals) -> str:
    return signals.format_signals(findings.new, run.config.zone_for(run.spec.timezone), findings.at)
