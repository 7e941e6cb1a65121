import time
from typing import Annotated

import typer

from apx.cli.common import Json, Limit, new_app, open_and_recover
from apx.cli.output import Styled, echo, echo_json, echo_lines
from apx.cli.views.runs import deliveries, echo_runs, run_as_json, summary_pieces
from apx.ledger import runs
from apx.system.clock import format_time, iso

app = new_app()

RunId = Annotated[int, typer.Argument(metavar="RUN", help="A run's number, from `apx runs`.")]
_CANCEL_TIMEOUT = 10.0


@app.callback(invoke_without_command=True)
def list_runs(context: typer.Context, limit: Limit = 20, as_json: Json = False) -> None:
    """List the latest runs, read one, keep one as a case, retry one, or cancel one."""
    if not context.invoked_subcommand:
        workspace = open_and_recover()
        echo_runs(workspace, runs.latest(workspace.ledger, limit), as_json)


@app.command()
def show(
    run_id: Annotated[int | None, typer.Argument(metavar="[RUN]", help="Default: the latest.")] = None,
    as_json: Json = False,
) -> None:
    """Read a run as a chat."""
    from apx.cli.views.steps import step_pieces
    from apx.ledger import requests, steps

    workspace = open_and_recover()
    if run_id is None:
        newest = runs.latest(workspace.ledger, 1)
        run_id = newest[0].id if newest else 1
    run = workspace.run(run_id)
    zone = workspace.zone
    transcript = steps.steps_of(workspace.ledger, run_id)
    delivery = deliveries(workspace, [run]).get(run_id)
    if as_json:
        shown = [
            {"at": iso(step.at, zone), "kind": step.kind, "title": step.title, "text": step.text} for step in transcript
        ]
        echo_json(run_as_json(run, zone, delivery) | {"steps": shown})
        return
    commit = ""
    if run.revision:
        commit = f", at {run.revision[:7]}"
        if run.dirty:
            commit += " with local edits"
    echo(Styled(f"{run.project}/{run.routine}", "bold"), f"  {format_time(run.started, zone)}{commit}\n")
    echo_lines([*step_pieces(step), "\n"] for step in transcript)
    if run.output and not steps.shows_output(transcript, run.output):
        echo(run.output, "\n")
    echo(*summary_pieces(run, delivery))
    if run.error and run.outcome != runs.Outcome.CANCELLED:
        echo(run.error)
    if requests.kept_for(workspace.ledger, run.id):
        echo(f"Its input is kept: `apx runs retry {run.id}` runs it again.")


@app.command()
def retry(run_id: RunId, as_json: Json = False) -> None:
    """Run a failed or missed run again, with what its webhook or `after` gave it."""
    import asyncio

    from apx.cli.views.run_now import show_run

    workspace = open_and_recover()
    run = workspace.run(run_id)
    if not asyncio.run(show_run(workspace, f"{run.project}/{run.routine}", as_json, retry_of=run.id)):
        raise typer.Exit(1)


@app.command()
def keep(run_id: RunId) -> None:
    """Write a run as a case for `apx test`."""
    from apx.trials.keep import keep_run

    workspace = open_and_recover()
    file, case = keep_run(workspace, workspace.run(run_id))
    echo(f"Added the case `{case.name}`, with `expect: {case.expect}`, to {file}.")
    echo(Styled("That file now holds the run's real input. Read it before you commit it.", "yellow"))


@app.command()
def cancel(run_id: RunId) -> None:
    """End a run, and every process that it started."""
    from apx.scheduler import manual

    workspace = open_and_recover()
    manual.cancel(workspace, run_id)
    deadline = time.monotonic() + _CANCEL_TIMEOUT
    while workspace.run(run_id).finished is None and time.monotonic() < deadline:
        time.sleep(0.05)
    if workspace.run(run_id).finished is None:
        echo(f"Run {run_id} has been asked to end.")
    else:
        echo(f"Run {run_id} has ended.")
