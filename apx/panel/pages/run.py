"""The page of one run, which shows its steps as a chat."""

from apx.ledger import requests, routines, steps
from apx.notices import inbox
from apx.panel.request import ActionResult, PageRequest, action, page
from apx.scheduler import manual

# A long run shows only its start and its end: those are what people read, and the page is rendered at every step.
_FIRST_STEPS = 20
_LAST_STEPS = 100


def transcript(request: PageRequest) -> str:
    workspace = request.workspace
    run = workspace.run(request.path["run"])
    all_steps = steps.steps_of(workspace.ledger, run.id)
    left_out = 0 if request.query.get("whole") else len(all_steps[_FIRST_STEPS:-_LAST_STEPS])
    return request.render_page(
        "run.html",
        run=run,
        routine=routines.by_key(workspace.ledger, run.routine_key),
        can_retry=bool(requests.kept_for(workspace.ledger, run.id)),
        steps=all_steps[:_FIRST_STEPS] + all_steps[_FIRST_STEPS + left_out :],
        left_out=left_out,
        gap_after=_FIRST_STEPS,
        is_answer_shown=steps.shows_output(all_steps, run.output),
        delivery=inbox.describe_deliveries(workspace, [run.id]).get(run.id),
    )


def cancel(request: PageRequest) -> ActionResult:
    manual.cancel(request.workspace, request.path["run"])
    return ActionResult("Asked the run to end.")


def retry(request: PageRequest) -> ActionResult:
    workspace = request.workspace
    run = workspace.run(request.path["run"])
    routine = workspace.routine(f"{run.project}/{run.routine}")
    manual.enqueue_run(workspace, routine, retry_of=run.id)
    return ActionResult(f"Asked {routine.name} to run with the same input.")


ROUTES = [
    page("/runs/{run:int}", transcript),
    action("/runs/{run:int}/cancel", cancel),
    action("/runs/{run:int}/retry", retry),
]
