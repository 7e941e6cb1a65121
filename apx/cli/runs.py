import time
from typing import Annotated

import typer

from apx.cli import run_views
from apx.cli.opening import open_recovered
from apx.cli.options import Json, Limit, new_app
from apx.cli.output import Styled, say, say_json, say_lines
from apx.ledger import runs, steps
from apx.ledger.steps import StepKind
from apx.system.clock import friendly, iso

app = new_app()

RunId = Annotated[int, typer.Argument(metavar="RUN", help="A run's number, from `apx runs`.")]
_CANCEL_WAIT = 10.0


@app.callback(invoke_without_command=True)
def latest(context: typer.Context, limit: Limit = 20, as_json: Json = False) -> None:
    """List the latest runs, read one, or cancel one."""
    if not context.invoked_subcommand:
        workspace = open_recovered()
        run_views.say_runs(workspace, runs.latest(workspace.ledger, limit), as_json)


@app.command()
def show(
    run_id: Annotated[int | None, typer.Argument(metavar="[RUN]", help="Default: the latest.")] = None,
    as_json: Json = False,
) -> None:
    """Read a run as a chat."""
    workspace = open_recovered()
    if run_id is None:
        run_id = next((run.id for run in runs.latest(workspace.ledger, 1)), 1)
    run, zone = workspace.run(run_id), workspace.zone
    transcript, delivery = steps.of_run(workspace.ledger, run_id), run_views.deliveries(workspace, [run]).get(run_id)
    if as_json:
        shown = [
            {"at": iso(step.at, zone), "kind": step.kind, "title": step.title, "text": step.text} for step in transcript
        ]
        say_json(run_views.as_json(run, zone, delivery) | {"steps": shown})
        return
    commit = f", at {run.revision[:7]}{' with local edits' if run.dirty else ''}" if run.revision else ""
    say(Styled(f"{run.project}/{run.routine}", "bold"), f"  {friendly(run.started, zone)}{commit}\n")
    say_lines([*run_views.step_pieces(step), "\n"] for step in transcript)
    if run.output and not any(step.kind == StepKind.ANSWER and step.text == run.output for step in transcript):
        say(run.output, "\n")
    say(*run_views.verdict(run, delivery), f"\n{run.error}" if run.error else "")


@app.command()
def cancel(run_id: RunId) -> None:
    """End a run, and every process that it started."""
    from apx.runs import on_request

    workspace = open_recovered()
    on_request.cancel(workspace, run_id)
    deadline = time.monotonic() + _CANCEL_WAIT
    while workspace.run(run_id).finished is None and time.monotonic() < deadline:
        time.sleep(0.05)
    say(
        f"Run {run_id} has been asked to end." if workspace.run(run_id).finished is None else f"Run {run_id} has ended."
    )
