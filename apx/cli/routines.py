import json
import re
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from apx.cli.common import (
    Json,
    Limit,
    OtherModel,
    ProjectName,
    Replay,
    RoutineAddress,
    gc_paused,
    new_app,
    open_and_recover,
    warn_if_not_served,
)
from apx.cli.output import Styled, echo, echo_err, echo_json
from apx.cli.views.routines import echo_next_run, echo_routines, routine_as_json
from apx.cli.views.runs import OUTCOME_BARS, echo_runs
from apx.errors import InvalidFileError, UsageError
from apx.ledger import holds, routines, runs
from apx.system.text import pluralize
from apx.workspace import Workspace

app = new_app()


@app.callback(invoke_without_command=True)
@gc_paused()
def list_routines(
    context: typer.Context,
    project: Annotated[str | None, typer.Option("--project", "-p", metavar="NAME", help="Only this project's.")] = None,
    as_json: Json = False,
) -> None:
    """List routines with their bars and next runs; add, try, run, switch or remove one."""
    if context.invoked_subcommand:
        return
    workspace = open_and_recover()
    key = workspace.project(project).key if project else None
    found = routines.list_all(workspace.ledger, key)
    bars = runs.recent_outcomes(workspace.ledger, key)
    zone = workspace.zone
    if as_json:
        echo_json([routine_as_json(routine, bars[routine.key], zone) for routine in found])
    elif found:
        echo_routines(found, bars, zone)
    else:
        echo("No routines yet. Run `apx init` and `apx apply` in a project, or `apx routines add`.")
    invalid = holds.count_invalid_files(workspace.ledger)
    if invalid:
        echo_err(Styled(f"{pluralize(invalid, 'file')} could not be applied. `apx status` says why.", "yellow"))
    warn_if_not_served(workspace)


@app.command("help")
def show_help(context: typer.Context) -> None:
    """Show these commands."""
    assert context.parent
    echo(context.parent.get_help())


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="Its id is made from this.")],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="PROMPT...", help="The prompt; or the text or command, for those actions."),
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="SLUG", help="Who answers. Default: Home's agent.")] = None,
    project: ProjectName = None,
    cron: Annotated[str | None, typer.Option(metavar="EXPR", help='Like "30 8 * * 1-5".')] = None,
    every: Annotated[str | None, typer.Option(metavar="MINUTES", help="Minutes, or a length of time like 2h.")] = None,
    at: Annotated[str | None, typer.Option(metavar="WHEN", help='Once, like "tomorrow 9:00".')] = None,
    when: Annotated[str | None, typer.Option("--schedule", metavar="WORDS", help='Like "weekdays at 08:30".')] = None,
    pre: Annotated[
        str | None, typer.Option(metavar="CMD", help="Runs first; its output goes at {{pre_output}}.")
    ] = None,
    call: Annotated[
        str | None, typer.Option(metavar="MODE", help="always, output, changed, new, fails, succeeds or never.")
    ] = None,
    post: Annotated[
        str | None, typer.Option(metavar="CMD", help="Runs last, with the result in $APX_LLM_OUTPUT.")
    ] = None,
    action: Annotated[str | None, typer.Option(metavar="KIND", help="agent, message, shell, watch or team.")] = None,
    anchor: Annotated[bool, typer.Option("--anchor", help="Its notices always arrive.")] = False,
) -> None:
    """Write a routine's file, and apply it. Without a schedule it runs only on request."""
    from apx.reconcile import edit_routines
    from apx.reconcile.record import Via
    from apx.spec.actions import ACTIONS, DEFAULT_ACTION

    schedule = _schedule_from_options(cron, every, at, when)
    traits = ACTIONS.get((action or DEFAULT_ACTION).lower())
    required_key = traits.required_key if traits else None
    if required_key and not words:
        raise UsageError(f"`{required_key}` is missing: write it after the routine's name.")
    routine_id = edit_routines.routine_id_for(name)
    keys = {
        "name": None if name == routine_id else name,
        "schedule": schedule,
        "action": action,
        "agent": agent,
        "pre": pre,
        "call": call,
        "post": post,
        required_key or "prompt": " ".join(words or ()) or None,
        "anchor": anchor or None,
    }
    workspace = Workspace.open()
    try:
        routine = edit_routines.add_routine(workspace, workspace.project(project), routine_id, keys, via=Via.COMMAND)
    except InvalidFileError as error:
        if any(Path(problem.file).is_absolute() for problem in error.problems):
            raise
        raise UsageError("\n".join(problem.message for problem in error.problems)) from None
    echo(f"Wrote {workspace.project(routine.project).folder / routine.file}")
    echo_next_run(workspace, routine)


@app.command()
def run(
    address: RoutineAddress,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Run `pre` and show what would follow. ID may be a file's path.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run a routine now, whether or not it is on."""
    import asyncio

    from apx.cli.views.run_now import show_dry_run, show_run

    show_result = show_dry_run if dry_run else show_run
    succeeded = asyncio.run(show_result(open_and_recover(), address, as_json))
    if not succeeded:
        raise typer.Exit(1)


@app.command("try")
def try_routine(
    address: RoutineAddress, replay: Replay = None, model: OtherModel = None, as_json: Json = False
) -> None:
    """Ask the model what a routine's file would say, and send nothing. ID may be a file's path."""
    import asyncio

    from apx.cli.views.try_routine import show_try

    if not asyncio.run(show_try(address, replay, model, as_json)):
        raise typer.Exit(1)


@app.command()
def on(address: RoutineAddress) -> None:
    """Turn a routine on, in its file."""
    _set_enabled(address, on=True)


@app.command()
def off(address: RoutineAddress) -> None:
    """Turn a routine off, in its file. To stop it on this machine alone, use `apx pause`."""
    _set_enabled(address, on=False)


@app.command()
def rm(address: RoutineAddress) -> None:
    """Delete a routine's file. Its history is kept."""
    from apx.reconcile import edit_routines
    from apx.reconcile.record import Via

    workspace = Workspace.open()
    routine = workspace.routine(address)
    workspace.tolerate_broken_config()
    warning = edit_routines.remove_routine(workspace, routine, via=Via.COMMAND)
    echo(f"Removed {routine.address}, and deleted {routine.file}. {warning}".rstrip())


@app.command()
def show(address: RoutineAddress, as_json: Json = False) -> None:
    """Show a routine as it is applied."""
    workspace = open_and_recover()
    routine = workspace.routine(address)
    zone = workspace.zone
    redact = workspace.redactor()
    bars = [bar.outcome for bar in runs.recent_runs(workspace.ledger, routine.key)]
    spec = json.loads(redact(routine.spec))
    path = workspace.project(routine.project).folder / routine.file
    if as_json:
        echo_json(
            spec | routine_as_json(routine, bars, zone) | {"file": str(path), "scripts": dict(routine.scripts.hashes)}
        )
        return
    import yaml

    echo(Styled(routine.address, "bold"), f"  {path}\n")
    echo(yaml.safe_dump(spec, sort_keys=False, allow_unicode=True, width=120))
    if bars:
        echo("Last runs: ", *(OUTCOME_BARS[outcome] for outcome in bars))
    else:
        echo("Last runs: none")
    echo_next_run(workspace, routine)


@app.command()
def log(address: RoutineAddress, limit: Limit = 50, as_json: Json = False) -> None:
    """List a routine's latest runs."""
    workspace = open_and_recover()
    routine = workspace.routine(address, removed_too=True)
    echo_runs(workspace, runs.latest(workspace.ledger, limit, routine.key), as_json)


def _schedule_from_options(cron: str | None, every: str | None, at: str | None, when: str | None) -> str | None:
    schedules = []
    if cron:
        schedules.append(cron)
    if every:
        unit = "m" if every.isdecimal() else ""
        schedules.append(f"every {every}{unit}")
    if at:
        schedules.append(f"once at {_as_iso(at)}")
    if when:
        schedules.append(when)
    if len(schedules) > 1:
        raise UsageError("Give one of --cron, --every, --at and --schedule.")
    return schedules[0] if schedules else None


def _as_iso(when: str) -> str:
    """Fix words like `tomorrow 9:00` as a local date and time. ISO 8601 stays as it is, with any offset."""
    from apx.tasks.due import parse_due

    if re.match("[0-9]{4}-[0-9]{2}-|[0-9]{4}-?W|[0-9]{8}", when):
        return when
    zone = Workspace.open().config.zone
    try:
        due = parse_due(when, time.time(), zone)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if due.day:
        raise UsageError(f"`{when}` has no time of day: add one, like `{when} 09:00`.")
    local = datetime.fromtimestamp(due.moment, zone)
    if not local.fold:
        local = local.replace(tzinfo=None)
    return local.isoformat(" ", "seconds")


def _set_enabled(address: str, *, on: bool) -> None:
    from apx.reconcile import edit_routines
    from apx.reconcile.record import Via

    workspace = Workspace.open()
    routine = workspace.routine(address)
    if not on:
        workspace.tolerate_broken_config()
    edit_routines.set_enabled(workspace, routine, on, via=Via.COMMAND)
    if on:
        echo_next_run(workspace, routines.by_key(workspace.ledger, routine.key))
    else:
        echo(f"{routine.address} is off.")
