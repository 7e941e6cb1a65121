"""Try and Replay in the editor. Both use the file as the form would save it, and save nothing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from apx.ledger.runs import MAX_RECENT_RUNS
from apx.ledger.steps import MORE_OUTPUT, Step, StepKind
from apx.panel import trial_jobs
from apx.panel.pages.editor import drafted_file
from apx.panel.request import ActionResult, PageRequest, action
from apx.panel.trial_jobs import TrialJob
from apx.system.text import one_line
from apx.trials import candidates, summary
from apx.trials.candidates import Candidate
from apx.trials.comparisons import Edit
from apx.trials.live import try_routine
from apx.trials.replay import replay
from apx.workspace import Workspace

_STEP_WORDS: dict[str, str] = {
    StepKind.PRE: "Input from",
    StepKind.PROMPT: "Asking the model…",
    StepKind.CALL: "The agent calls",
}
_MAX_LINE_LENGTH = 120


def start_try(request: PageRequest) -> ActionResult:
    candidate = replace(_candidate(request), is_named=True)

    async def work(workspace: Workspace, progress: Callable[[str], None]) -> dict[str, Any]:
        def show(step: Step) -> None:
            if step.kind in _STEP_WORDS:
                progress(one_line(f"{_STEP_WORDS[step.kind]} {step.title}", _MAX_LINE_LENGTH))
            elif step.kind in (StepKind.NOTE, MORE_OUTPUT):
                progress(one_line(step.text, _MAX_LINE_LENGTH))

        return {"tried": await try_routine(workspace, candidate, show)}

    return _render(request, trial_jobs.start(request.workspace, work))


def start_replay(request: PageRequest) -> ActionResult:
    candidate = _candidate(request)
    edit = Edit(candidates.applied_version(request.workspace, candidate), candidate)

    async def work(workspace: Workspace, progress: Callable[[str], None]) -> dict[str, Any]:
        (replayed,) = await replay(workspace, [edit], MAX_RECENT_RUNS, progress)
        return {"replayed": replayed, "summary": summary.summary_lines(replayed), "LABELS": summary.LABELS}

    return _render(request, trial_jobs.start(request.workspace, work))


def show(request: PageRequest) -> ActionResult:
    return _render(request, trial_jobs.find(request.path["job"]))


def stop(request: PageRequest) -> ActionResult:
    job = trial_jobs.find(request.path["job"])
    job.is_stopping = True
    return _render(request, job)


def _candidate(request: PageRequest) -> Candidate:
    project, file = drafted_file(request)
    return candidates.from_content(request.workspace, project, file.path, file.content)


def _render(request: PageRequest, job: TrialJob) -> ActionResult:
    return ActionResult(regions={"trial": request.render_fragment("trial.html", job=job, **(job.result or {}))})


ROUTES = [
    action("/new/{project}/try", start_try),
    action("/edit/{project}/{id}/try", start_try),
    action("/edit/{project}/{id}/replay", start_replay),
    action("/trials/{job}", show),
    action("/trials/{job}/stop", stop),
]
