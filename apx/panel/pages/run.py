"""A run, read as a chat."""

from apx.ledger import routines, steps
from apx.ledger.steps import StepKind
from apx.notices import inbox
from apx.panel.visits import Done, Visit, action, page
from apx.runs import on_request

# A long run is read for how it began and how it ends, and its page is drawn again at every step.
_FIRST_STEPS, _LAST_STEPS = 20, 100


def transcript(visit: Visit) -> str:
    workspace = visit.workspace
    run = workspace.run(visit.path["run"])
    found = steps.of_run(workspace.ledger, run.id)
    left_out = 0 if visit.query.get("whole") else len(found[_FIRST_STEPS:-_LAST_STEPS])
    return visit.show(
        "run.html",
        run=run,
        routine=routines.by_key(workspace.ledger, run.routine_key),
        steps=found[:_FIRST_STEPS] + found[_FIRST_STEPS + left_out :],
        left_out=left_out,
        gap_after=_FIRST_STEPS,
        is_answer_shown=any(step.kind == StepKind.ANSWER and step.text == run.output for step in found),
        delivery=inbox.delivery_of(workspace, [run.id]).get(run.id),
    )


def cancel(visit: Visit) -> Done:
    on_request.cancel(visit.workspace, visit.path["run"])
    return Done("Asked the run to end.")


ROUTES = [page("/runs/{run:int}", transcript), action("/runs/{run:int}/cancel", cancel)]
