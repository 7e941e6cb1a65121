"""Running the cases in `.apc/tests/`."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from apx.agents import preflight
from apx.agents.worker.protocol import CHARS_PER_TOKEN
from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.reconcile.case_files import case_files, read_cases
from apx.runs import gate
from apx.runs.context import RunContext
from apx.runs.pipeline import agent_sees_pre_failure
from apx.spec.actions import ACTIONS
from apx.spec.cases import FOLDER, Case
from apx.spec.routine import Call
from apx.trials import candidates
from apx.trials.candidates import Candidate
from apx.trials.endings import Ending, Verdict
from apx.trials.offline import Question, QuestionPool, input_of
from apx.trials.session import open_runner
from apx.trials.tools import WRITING_TOOLS, with_any_call_to
from apx.workspace import Workspace

# Roughly what the instructions and the built-in tools come to.
_BASE_TOKENS = 1000
# A case's input is always new, and always a change.
_CALL_WITHOUT_HISTORY: dict[Call, Call] = {"new": "output", "changed": "always"}

Suite = tuple[Candidate, Sequence[Case]]


@dataclass(frozen=True)
class CaseResult:
    routine_id: str
    case: Case
    endings: Sequence[Ending]

    @property
    def failures(self) -> list[str]:
        reasons = (why_failed(self.case, ending) for ending in self.endings)
        return [reason for reason in reasons if reason]


def why_failed(case: Case, ending: Ending) -> str | None:
    if ending.verdict is Verdict.UNRECORDED_CALL:
        return f"It made a call that has no result in the case's `calls`: {ending.text}"
    if ending.verdict is Verdict.FAILED:
        return f"It failed: {ending.text}"
    if ending.verdict is not Verdict(case.expect):
        if ending.verdict is Verdict.QUIET:
            return f"It should speak, and stayed quiet: {ending}"
        return f"It should stay quiet, and said: {ending}"
    absent = [text for text in case.mentions if text.casefold() not in ending.text.casefold()]
    if absent:
        return f"It should mention `{'`, `'.join(absent)}`, and said: {ending}"
    return None


def load_suites(workspace: Workspace, project: Project, routine_id: str | None, model: str | None) -> list[Suite]:
    """Read one routine's cases, or those of all routines, each with the routine as it is on disk."""
    files = case_files(project.folder)
    if routine_id and routine_id not in files:
        raise ApxError(
            f"`{routine_id}` has no cases. Write them in {FOLDER}/{routine_id}.yaml, or use `apx runs keep RUN`."
        )
    routine_ids = [routine_id] if routine_id else sorted(files)
    suites: list[Suite] = []
    for each_id in routine_ids:
        cases = read_cases(project.folder, files[each_id])
        candidate = candidates.from_project(workspace, project, each_id).with_model(workspace, model)
        if not ACTIONS[candidate.spec.action].uses_model:
            raise ApxError(f"{files[each_id][0]}: `{each_id}` calls no model, so it can have no cases.")
        suites.append((candidate, cases))
    return suites


async def run_cases(
    workspace: Workspace,
    suites: Sequence[Suite],
    repeat: int,
    progress: Callable[[str], None],
) -> list[CaseResult]:
    pool = QuestionPool()
    total = sum(len(cases) for _, cases in suites)
    done = 0

    async def run_case(run: RunContext, case: Case) -> CaseResult:
        nonlocal done
        endings = await asyncio.gather(*(_ending(pool, run, case) for _ in range(repeat)))
        done += 1
        progress(f"{done} of {total} cases")
        return CaseResult(run.routine.id, case, endings)

    for candidate, _ in suites:
        candidates.with_followed_history(workspace, candidate).require_approved_model(workspace)
    async with open_runner(workspace) as runner:
        runs = [(candidate.new_run(runner), cases) for candidate, cases in suites]
        for run, _ in runs:
            preflight.require_model(workspace, run.project, run.spec)
        return await asyncio.gather(*(run_case(run, case) for run, cases in runs for case in cases))


async def _ending(pool: QuestionPool, run: RunContext, case: Case) -> Ending:
    pre = input_of(case, run.spec)
    if pre.broken and not agent_sees_pre_failure(run, pre):
        return Ending(Verdict.FAILED, pre.broken)
    closed = gate.why_closed(_CALL_WITHOUT_HISTORY.get(run.spec.call, run.spec.call), pre, None)
    if closed:
        return Ending(Verdict.QUIET, f"({closed})")
    tokens = _BASE_TOKENS + len(f"{run.spec.prompt}{case}") // CHARS_PER_TOKEN
    return await pool.ask(run, Question(with_any_call_to(case, WRITING_TOOLS), tokens, case.calls))
