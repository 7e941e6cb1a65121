"""`action: watch`: tell the owner what is newly overdue, coming due, waiting or quiet."""

import time
from dataclasses import replace

from apx.agents.readiness import has_model
from apx.ledger.runs import Outcome
from apx.runs import consult
from apx.runs.context import Run
from apx.runs.results import Pre, Result
from apx.runs.telling import guided, marking
from apx.tasks import signals, watching
from apx.tasks.watching import Findings

NOTHING_NEW = "(nothing new)"
_PROMPT = """\
You keep watch over the owner's tasks and commitments. The data lists what has newly come to need attention; \
"you" in it is the owner. Write them one short message to read on a phone: the most pressing first, a line for each \
item, with its number, any person and date, and the next step where that is clear. Mention every item, and add no \
facts. No greeting. Answer SKIP only if the owner's guidance says that none of them matters."""


async def perform(run: Run, pre: Pre) -> Result:
    findings = await _scan(run)
    if not findings.new:
        result = Result(Outcome.SKIPPED, NOTHING_NEW)
    elif has_model(run.workspace, run.spec):
        result = await consult.consult(run, guided(_PROMPT, run.spec), pre, _format_list(run, findings))
    else:
        result = Result(Outcome.NOTIFIED, _format_list(run, findings))
    if result.outcome == Outcome.FAILED:
        return result
    if findings.more and result.outcome == Outcome.NOTIFIED:
        result = replace(result, output=f"{result.output}\n\n{findings.more:,} more will follow in the next watch.")
    return marking(result, lambda: findings.mark_told(run.workspace.ledger))


async def preview(run: Run, pre: Pre) -> dict[str, str]:
    findings = await _scan(run)
    if not findings.new:
        return {"signals": "Nothing is new, so no model would be called."}
    if not has_model(run.workspace, run.spec):
        return {"message": _format_list(run, findings)}
    return await consult.preview(run, guided(_PROMPT, run.spec), pre, _format_list(run, findings))


async def _scan(run: Run) -> Findings:
    return await watching.look(run.workspace, run.project, run.routine.key, run.spec.watch, time.time())


def _format_list(run: Run, findings: Findings) -> str:
    return run.mask(signals.in_words(findings.new, run.config.zone_for(run.spec.timezone), findings.at))
