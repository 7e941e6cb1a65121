import time
from collections.abc import Iterator
from typing import Any

from apx.cli.common import Json, new_app, open_and_recover
from apx.cli.output import Piece, Styled, echo_json, echo_lines
from apx.ledger import passes
from apx.ledger.conditions import ConditionKind
from apx.status import WAITING_KINDS, RunProblem, Status, describe_next_slot, describe_pauses, gather_status
from apx.system.clock import format_time, iso
from apx.system.text import pluralize
from apx.workspace import Workspace

_RED_KINDS = (RunProblem.FAILING, ConditionKind.INVALID, ConditionKind.CONFIG)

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
        "paused": list(current.pauses),
        "waiting": [need.text for need in current.needs_you if need.kind in WAITING_KINDS],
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
        next_slot = f"; the {describe_next_slot(current.next_slot, zone)}"
    routine_count = sum(current.routine_counts.values())
    yield [f"{pluralize(routine_count, 'routine')} in {pluralize(len(current.projects), 'project')}{next_slot}."]
    notice_counts = ", ".join(f"{count:,} {state}" for state, count in current.notices.items() if count)
    hint = " Those that had no channel are in `apx inbox --state inbox`." if current.notices.get("inbox") else ""
    yield [f"Notices: {notice_counts or 'none'}.{hint}"]
    for run in current.running:
        yield [
            Styled("Running:", "cyan"),
            f" {run.project}/{run.routine}, run {run.id}, since {format_time(run.started, zone)}",
        ]
    if current.pauses:
        yield [Styled("Paused:", "yellow"), f" {describe_pauses(current.pauses, zone)}"]
    for need in current.needs_you:
        yield [Styled(f"{need.heading}:", "red" if need.kind in _RED_KINDS else "yellow"), f" {need.text}"]
