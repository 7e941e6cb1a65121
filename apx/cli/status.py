import time
from collections.abc import Iterator
from typing import Any

from apx.cli.common import Json, new_app, open_and_recover
from apx.cli.output import Piece, Styled, echo_json, echo_lines
from apx.ledger import passes
from apx.ledger.conditions import ConditionKind
from apx.status import NeedKind, RunProblem, Status, gather_status
from apx.system.clock import format_time, iso
from apx.system.text import pluralize
from apx.workspace import Workspace

_WAITING = (ConditionKind.FETCH, ConditionKind.FOREIGN, ConditionKind.SCRIPT)
_HEADINGS: dict[NeedKind, Styled] = {
    RunProblem.FAILING: Styled("Failing:", "red"),
    ConditionKind.HELD: Styled("Held:", "yellow"),
    ConditionKind.INVALID: Styled("Invalid:", "red"),
    ConditionKind.CONFIG: Styled("Invalid:", "red"),
    **dict.fromkeys(_WAITING, Styled("Waiting:", "yellow")),
}
_OTHER_HEADING = Styled("Needs you:", "yellow")

app = new_app()


@app.command()
def status(as_json: Json = False) -> None:
    """Show whether apx is serving, what runs next, and what needs you."""
    workspace = open_and_recover()
    current = gather_status(workspace)
    if as_json:
        echo_json(_as_json(workspace, current))
    else:
        echo_lines(_lines(workspace, current))


def _as_json(workspace: Workspace, current: Status) -> dict[str, Any]:
    return {
        "home": str(workspace.home.root),
        "serving": current.serving,
        "projects": len(current.projects),
        "routines": sum(current.routine_counts.values()),
        "next": iso(current.next_slot, workspace.zone),
        "running": [{"run": run.id, "project": run.project, "routine": run.routine} for run in current.running],
        "failing": [{"project": run.project, "routine": run.routine, "error": run.error} for run in current.failing],
        "notices": current.notices,
        "held": [{"project": name, "reason": hold.reason} for name, holds in current.holds.items() for hold in holds],
        "problems": [
            {"project": name, "file": problem.file, "line": problem.line, "message": problem.message}
            for name, problems in current.problems.items()
            for problem in problems
        ],
        "config": current.config_error,
        "waiting": [need.text for need in current.needs_you if need.kind in _WAITING],
        "needs_you": [need._asdict() for need in current.needs_you],
    }


def _lines(workspace: Workspace, current: Status) -> Iterator[list[Piece]]:
    zone, now = workspace.zone, time.time()
    if current.serving:
        serving = Styled("running", "green")
    elif passes.is_on_timer(workspace.ledger, now):
        serving = Styled(f"run with `--once`, last {format_time(passes.latest(workspace.ledger), zone)}", "green")
    else:
        serving = Styled("not running, so nothing runs on schedule", "yellow")
    yield ["`apx serve` is ", serving, f"  ({workspace.home.root})"]
    next_slot = ""
    if current.next_slot:
        words = "the next slot is" if current.next_slot > now else "a slot has been due since"
        next_slot = f"; {words} {format_time(current.next_slot, zone)}"
    routine_count = sum(current.routine_counts.values())
    yield [f"{pluralize(routine_count, 'routine')} in {pluralize(len(current.projects), 'project')}{next_slot}."]
    notice_counts = ", ".join(f"{count:,} {state}" for state, count in current.notices.items() if count)
    yield [f"Notices: {notice_counts or 'none'}."]
    for run in current.running:
        yield [
            Styled("Running:", "cyan"),
            f" {run.project}/{run.routine}, run {run.id}, since {format_time(run.started, zone)}",
        ]
    for project in current.paused:
        yield [Styled("Paused:", "yellow"), f" {project.name}"]
    for need in current.needs_you:
        yield [_HEADINGS.get(need.kind, _OTHER_HEADING), f" {need.text}"]
