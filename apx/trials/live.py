"""A try: one run of a routine's file on today's input."""

from collections.abc import Callable
from dataclasses import dataclass

from apx.errors import ApxError
from apx.ledger.steps import Step
from apx.runs import gate, pipeline
from apx.spec.actions import ACTIONS
from apx.trials.answers import Answer, Verdict, answer_from, new_answer
from apx.trials.candidates import Candidate
from apx.trials.session import open_runner
from apx.trials.tools import LiveTools
from apx.trust.checkout import require_trusted
from apx.workspace import Workspace


@dataclass(frozen=True)
class TryResult:
    answer: Answer
    closed_gate: str | None = None
    """Why a real run would have stopped at the gate."""
    not_made: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        notes = [f"Not made: {call}" for call in self.not_made]
        if self.closed_gate:
            notes.insert(0, f"A real run would stop at the gate, because {self.closed_gate}.")
        return notes

    @property
    def headline(self) -> str:
        if self.answer.verdict is Verdict.FAILED:
            return "It would fail"
        verb = "speak" if self.answer.verdict is Verdict.NOTICE else "stay quiet"
        if self.not_made:
            return f"Without the results of its calls, it would {verb}"
        if self.closed_gate and self.answer.tokens:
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
    async with open_runner(workspace) as runner:
        run = candidate.new_run(runner)
        run.trial = tools = LiveTools()
        run.on_step = on_step
        pre = await pipeline.run_pre(run)
        if pre.broken and not pipeline.agent_sees_pre_failure(run, pre):
            return TryResult(new_answer(run, Verdict.FAILED, pre.broken))
        if pre.problem:
            return TryResult(new_answer(run, Verdict.FAILED, pre.problem))
        closed = gate.why_closed(spec.call, pre, candidate.routine.handled, spec.source or "pre")
        # Output that a real run has already handled is just what an edit of the prompt needs to be tried on.
        if closed and not (spec.call == "changed" and pre.output and not spec.uses_changes):
            return TryResult(Answer(Verdict.QUIET, "(no model was asked)"), closed)
        result = await pipeline.run_action(run, pre)
        return TryResult(answer_from(run, result), closed, tuple(map(run.redact, tools.not_made)))
