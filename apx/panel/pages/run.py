"""The page of one run, which shows its steps as a chat."""

from apx.ledger import routines, steps
from apx.ledger.steps import StepKind
from apx.notices import inbox
from apx.panel.visits import Done, Visit, action, page
from apx.runs import on_request

# A long run shows only its start and its end: those are what people read, and the page is rendered at every step.
_FIRST_STEPS = 20
_LAST_STEPS = 100


def transcript(request: Visit) -> str:
    workspace = request.workspace
    run = workspace.run(request.path["run"])
    all_steps = steps.of_run(workspace.ledger, run.id)
    left_out = 0 if request.query.get("whole") else len(all_steps[_FIRST_STEPS:-_LAST_STEPS])
    return request.show(
        "run.html",
        run=run,
        routine=routines.by_key(workspace.ledger, run.routine_key),
        steps=all_steps[:_FIRST_STEPS] + all_steps[_FIRST_STEPS + left_out :],
        left_out=left_out,
        gap_after=_FIRST_STEPS,
        is_answer_shown=any(step.kind == StepKind.ANSWER and step.text == run.output for step in all_steps),
        delivery=inbox.delivery_of(workspace, [run.id]).get(run.id),
    )


def cancel(request: Visit) -> Done:
    on_request.cancel(request.workspace, request.path["run"])
    return Done("Asked the run to end.")


ROUTES = [page("/runs/{run:int}", transcript), action("/runs/{run:int}/cancel", cancel)]
