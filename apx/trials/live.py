"""A try: one run of a routine's file on today's input."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from apx.errors import ApxError
from apx.ledger import replays
from apx.ledger.runs import MAX_RECENT_RUNS
from apx.ledger.steps import Step
from apx.runs import gate, pipeline
from apx.runs.context import RunContext
from apx.spec.actions import ACTIONS
from apx.trials.approved import require_approved_input
from apx.trials.candidates import Candidate, applied_version
from apx.trials.endings import Ending, Verdict, ending_from, new_ending
from apx.trials.recordings import read_recording
from apx.trials.session import open_runner
from apx.trials.tools import LiveTools
from apx.trust.checkout import require_trusted
from apx.workspace import Workspace


@dataclass(frozen=True)
class TryResult:
    ending: Ending
    closed_gate: str | None = None
    """Why a real run would have stopped at the gate."""
    not_made: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    """How the try's input or grants differed from those of a real run."""

    @property
    def notes(self) -> list[str]:
        notes = [f"Not made: {call}" for call in self.not_made]
        if self.closed_gate:
            notes.insert(0, f"A real run would stop at the gate, because {self.closed_gate}.")
        return [*self.remarks, *notes]

    @property
    def headline(self) -> str:
        if self.ending.verdict is Verdict.FAILED:
            return "It would fail"
        verb = "speak" if self.ending.verdict is Verdict.NOTICE else "stay quiet"
        if self.not_made:
            return f"Without the results of its calls, it would {verb}"
        if self.closed_gate and self.ending.tokens:
            return f"If the gate were open, it would {verb}"
        return f"It would {verb}"


async def try_routine(workspace: Workspace, candidate: Candidate, on_step: Callable[[Step], None]) -> TryResult:
    spec = candidate.spec
    if not ACTIONS[spec.action].notifies:
        raise ApxError(
            f"`action: {spec.action}` cannot be tried without doing it. To see what it would do, use "
            f"`apx routines run {candidate.routine.file} --dry-run`."
        )
    require_trusted(workspace, candidate.project)
    applied = applied_version(workspace, candidate)
    applied_routine = applied.routine if applied else None
    require_approved_input(candidate.project, candidate.routine, applied_routine, is_named=candidate.is_named)
    candidate.require_approved_model(workspace)
    _, withheld = candidate.approved_tools(workspace)
    remarks = [f"Left out until it is applied: {grant}." for grant in withheld]
    async with open_runner(workspace) as runner:
        run = candidate.new_run(runner)
        run.on_step = on_step
        if (spec.webhook or spec.after) and not spec.source:
            run.body, remark = _last_body(run)
            remarks.append(remark)
        return replace(await _try(run), remarks=tuple(remarks))


async def _try(run: RunContext) -> TryResult:
    spec = run.spec
    run.trial = tools = LiveTools(spec.tools.ask)
    pre = await pipeline.run_pre(run)
    if pre.broken and not pipeline.agent_sees_pre_failure(run, pre):
        return TryResult(new_ending(run, Verdict.FAILED, pre.broken))
    if pre.problem:
        return TryResult(new_ending(run, Verdict.FAILED, pre.problem))
    closed = gate.why_closed(spec.call, pre, run.routine.handled, spec.source or "pre")
    # Output that a real run has already handled is just what an edit of the prompt needs to be tried on.
    is_already_handled = spec.call == "changed" and pre.output and not spec.uses_changes
    if closed and not is_already_handled:
        return TryResult(Ending(Verdict.QUIET, "(no model was asked)"), closed)
    result = await pipeline.run_action(run, pre)
    return TryResult(ending_from(run, result, tools.proposals), closed, tuple(map(run.redact, tools.not_made)))


def _last_body(run: RunContext) -> tuple[bytes | None, str]:
    """Return what last started a routine that a webhook or another routine starts, and a remark that says so."""
    if run.spec.pre:
        return None, "Nothing started this try, so `pre` got no stdin. To use past input, add --replay N."
    for past in reversed(replays.model_runs(run.workspace.ledger, run.routine.key, MAX_RECENT_RUNS)):
        case = read_recording(run.workspace.ledger, past, run.config.zone).case
        if case and case.pre_output:
            return case.pre_output.encode(), f"Nothing started this try, so it got the input of run {past.id}."
    return None, "Nothing started this try, so it got no input. To give it some, write a case for `apx test`."
