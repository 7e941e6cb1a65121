import json
import time
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

import typer

from apx.cli import run_views
from apx.cli.opening import open_recovered, remark_if_not_served
from apx.cli.options import Json, Limit, ProjectName, RoutineAddress, new_app
from apx.cli.output import Cell, Styled, complain, say, say_json, say_table
from apx.errors import InvalidFileError, UsageError
from apx.ledger import findings, overview, routines, runs
from apx.ledger.routines import Applied
from apx.reconcile.standing import next_in_words
from apx.system.clock import iso
from apx.system.text import counted
from apx.workspace import Workspace

app = new_app()


@app.callback(invoke_without_command=True)
def listing(
    context: typer.Context,
    project: Annotated[str | None, typer.Option("--project", "-p", metavar="NAME", help="Only this project's.")] = None,
    as_json: Json = False,
) -> None:
    """List routines with their bars and next runs; add, run, switch or remove one."""
    if context.invoked_subcommand:
        return
    workspace = open_recovered()
    key = workspace.project(project).key if project else None
    found, bars, zone = routines.every(workspace.ledger, key), routines.bars(workspace.ledger, key), workspace.zone
    if as_json:
        say_json([_as_json(routine, bars[routine.key], zone) for routine in found])
    elif found:
        say_table(
            ("routine", "action", "schedule", "next", "last runs"), [_row(each, bars[each.key], zone) for each in found]
        )
        say(*(piece for outcome, bar in run_views.BARS.items() for piece in (bar, f" {outcome}  ")))
    else:
        say("No routines yet. Run `apx init` and `apx apply` in a project, or `apx routines add`.")
    if invalid := findings.count_invalid_files(workspace.ledger):
        complain(Styled(f"{counted(invalid, 'file')} could not be applied. `apx status` says why.", "yellow"))
    remark_if_not_served(workspace)


@app.command("help")
def show_help(context: typer.Context) -> None:
    """Show these commands."""
    assert context.parent
    say(context.parent.get_help())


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
    at: Annotated[str | None, typer.Option(metavar="ISO", help="Once, like 2027-03-01T09:00.")] = None,
    when: Annotated[str | None, typer.Option("--schedule", metavar="WORDS", help='Like "weekdays at 08:30".')] = None,
    pre: Annotated[
        str | None, typer.Option(metavar="CMD", help="Runs first; its output goes at {{pre_output}}.")
    ] = None,
    call: Annotated[
        str | None, typer.Option(metavar="MODE", help="always, output, changed, fails, succeeds or never.")
    ] = None,
    post: Annotated[
        str | None, typer.Option(metavar="CMD", help="Runs last, with the result in $APX_LLM_OUTPUT.")
    ] = None,
    action: Annotated[str | None, typer.Option(metavar="KIND", help="agent, message, shell, watch or team.")] = None,
    anchor: Annotated[bool, typer.Option("--anchor", help="Its notices always arrive.")] = False,
) -> None:
    """Write a routine's file, and apply it. Without a schedule it runs only on request."""
    from apx.reconcile import edits
    from apx.reconcile.recording import Via
    from apx.spec.routine import REQUIRED_KEY

    interval = every and f"every {every}{'m' if every.isdecimal() else ''}"
    schedules = [text for text in (cron, interval, at and f"once at {at}", when) if text]
    if len(schedules) > 1:
        raise UsageError("Give one of --cron, --every, --at and --schedule.")
    if not words and (needed := REQUIRED_KEY.get((action or "agent").lower())):
        raise UsageError(f"`{needed}` is missing: write it after the routine's name.")
    routine_id = edits.id_for(name)
    keys = {"name": None if name == routine_id else name, "schedule": next(iter(schedules), None), "action": action}
    keys |= {"agent": agent, "pre": pre, "call": call, "post": post}
    keys[REQUIRED_KEY.get((action or "").lower(), "prompt")] = " ".join(words or ()) or None
    workspace = Workspace.open()
    try:
        routine = edits.add_routine(
            workspace, workspace.project(project), routine_id, keys | {"anchor": anchor or None}, via=Via.COMMAND
        )
    except InvalidFileError as error:
        if any(Path(problem.file).is_absolute() for problem in error.problems):
            raise
        raise UsageError("\n".join(problem.message for problem in error.problems)) from None
    say(f"Wrote {workspace.project(routine.project).folder / routine.file}")
    _say_standing(workspace, routine)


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

    from apx.cli.running import show_dry_run, show_run

    worked = asyncio.run((show_dry_run if dry_run else show_run)(open_recovered(), address, as_json))
    raise typer.Exit(0 if worked else 1)


@app.command()
def on(address: RoutineAddress) -> None:
    """Turn a routine on, in its file."""
    _switch(address, on=True)


@app.command()
def off(address: RoutineAddress) -> None:
    """Turn a routine off, in its file. To stop it on this machine alone, use `apx pause`."""
    _switch(address, on=False)


@app.command()
def rm(address: RoutineAddress) -> None:
    """Delete a routine's file. Its history is kept."""
    from apx.reconcile import edits
    from apx.reconcile.recording import Via

    workspace = Workspace.open()
    routine = workspace.routine(address)
    workspace.tolerate_broken_config()
    edits.remove_routine(workspace, routine, via=Via.COMMAND)
    say(f"Removed {routine.address}, and deleted {routine.file}.")


@app.command()
def show(address: RoutineAddress, as_json: Json = False) -> None:
    """Show a routine as it is applied."""
    import yaml

    workspace = open_recovered()
    routine, zone, mask = workspace.routine(address), workspace.zone, workspace.mask()
    bars = [bar.outcome for bar in overview.bars_of(workspace.ledger, routine.key)]
    spec = json.loads(mask(routine.spec))
    path = workspace.project(routine.project).folder / routine.file
    if as_json:
        say_json(spec | _as_json(routine, bars, zone) | {"file": str(path), "scripts": json.loads(routine.scripts)})
        return
    say(Styled(routine.address, "bold"), f"  {path}\n")
    say(yaml.safe_dump(spec, sort_keys=False, allow_unicode=True, width=120))
    say("Last runs: ", *(map(run_views.BARS.__getitem__, bars) if bars else ["none"]))
    _say_standing(workspace, routine)


@app.command()
def log(address: RoutineAddress, limit: Limit = 50, as_json: Json = False) -> None:
    """List a routine's latest runs."""
    workspace = open_recovered()
    routine = workspace.routine(address, removed_too=True)
    run_views.say_runs(workspace, runs.latest(workspace.ledger, limit, routine.key), as_json)


def _switch(address: str, *, on: bool) -> None:
    from apx.reconcile import edits
    from apx.reconcile.recording import Via

    workspace = Workspace.open()
    routine = workspace.routine(address)
    if not on:
        workspace.tolerate_broken_config()
    edits.switch(workspace, routine, on, via=Via.COMMAND)
    if on:
        _say_standing(workspace, routines.by_key(workspace.ledger, routine.key))
    else:
        say(f"{routine.address} is off.")


def _say_standing(workspace: Workspace, routine: Applied) -> None:
    from apx import schedule
    from apx.reconcile.notes import Notes
    from apx.spec.routine import Routine

    now = time.time()
    coming = next_in_words(routine, workspace.zone, now)
    say(f"{routine.address}: {schedule.in_words(routine.schedule)}. Next: {coming}.")
    for note in Notes(workspace, workspace.project(routine.project), now).on(Routine.model_validate_json(routine.spec)):
        say(Styled("note:", "cyan"), f" {note}")
    remark_if_not_served(workspace)


def _row(routine: Applied, bars: list[str], zone: tzinfo) -> list[Cell]:
    coming = next_in_words(routine, zone, time.time())
    return [routine.address, routine.action, routine.schedule, coming, [run_views.BARS[outcome] for outcome in bars]]


def _as_json(routine: Applied, bars: list[str], zone: tzinfo) -> dict[str, object]:
    return {
        "id": routine.id,
        "project": routine.project,
        "action": routine.action,
        "enabled": bool(routine.enabled),
        "paused": routine.paused_until > time.time(),
        "schedule": routine.schedule,
        "next": iso(routine.next_slot, zone),
        "history": bars,
    }
