"""A run, read as a chat."""

from apx.ledger import routines, steps
from apx.ledger.steps import StepKind
from apx.notices import inbox
from apx.panel.visits import Done, Visit, action, page
from apx.runs import on_request


def transcript(visit: Visit) -> str:
    workspace = visit.workspace
    run = workspace.run(visit.path["run"])
    found = steps.of_run(workspace.ledger, run.id)
    return visit.show(
        "run.html",
        run=run,
        routine=routines.by_key(workspace.ledger, run.routine_key),
        steps=found,
        is_answer_shown=any(step.kind == StepKind.ANSWER and step.text == run.output for step in found),
        delivery=inbox.delivery_of(workspace, [run.id]).get(run.id),
    )


def cancel(visit: Visit) -> Done:
    on_request.cancel(visit.workspace, visit.path["run"])
    return Done("Asked the run to end.")


ROUTES = [page("/runs/{run:int}", transcript), action("/runs/{run:int}/cancel", cancel)]
