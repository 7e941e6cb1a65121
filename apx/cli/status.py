import time
from collections.abc import Iterator

from apx.cli.common import Json, new_app, open_and_recover
from apx.cli.output import Piece, Styled, echo_json, echo_lines
from apx.ledger import conditions, holds, projects, routines, runs
from apx.system.clock import format_time, iso
from apx.system.text import pluralize
from apx.workspace import Workspace

app = new_app()


@app.command()
def status(as_json: Json = False) -> None:
    """Show whether apx is serving, what runs next, and what needs you."""
    from apx.notices import inbox

    workspace = open_and_recover()
    ledger = workspace.ledger
    notices = inbox.counts(workspace)
    if not as_json:
        echo_lines(_lines(workspace, notices))
        return
    all_projects = projects.list_all(ledger)
    echo_json(
        {
            "home": str(workspace.home.root),
            "serving": workspace.is_served,
            "projects": len(all_projects),
            "routines": sum(routines.counts(ledger).values()),
            "next": iso(routines.first_slot_after(ledger, 0), workspace.zone),
            "running": [
                {"run": run.id, "project": run.project, "routine": run.routine} for run in runs.running(ledger)
            ],
            "failing": [
                {"project": run.project, "routine": run.routine, "error": run.error} for run in runs.failing(ledger)
            ],
            "notices": notices,
            "held": [
                {"project": project.name, "reason": hold.reason}
                for project in all_projects
                for hold in holds.holds(ledger, project.key)
            ],
            "problems": [
                {"project": project.name, "file": problem.file, "line": problem.line, "message": problem.message}
                for project in all_projects
                for problem in holds.problems(ledger, project.key)
            ],
            "config": workspace.config_error(),
            "waiting": _waiting_reasons(workspace),
        }
    )


def _lines(workspace: Workspace, notices: dict[str, int]) -> Iterator[list[Piece]]:
    ledger = workspace.ledger
    zone = workspace.zone
    all_projects = projects.list_all(ledger)
    if workspace.is_served:
        serving = Styled("running", "green")
    else:
        serving = Styled("not running, so nothing runs on schedule", "yellow")
    yield ["`apx serve` is ", serving, f"  ({workspace.home.root})"]
    slot = routines.first_slot_after(ledger, 0)
    next_slot = f"; the next slot is {format_time(slot, zone)}" if slot else ""
    routine_count = sum(routines.counts(ledger).values())
    yield [f"{pluralize(routine_count, 'routine')} in {pluralize(len(all_projects), 'project')}{next_slot}."]
    notice_counts = ", ".join(f"{count:,} {state}" for state, count in notices.items() if count)
    yield [f"Notices: {notice_counts or 'none'}."]
    for run in runs.running(ledger):
        yield [
            Styled("Running:", "cyan"),
            f" {run.project}/{run.routine}, run {run.id}, since {format_time(run.started, zone)}",
        ]
    for run in runs.failing(ledger):
        yield [Styled("Failing:", "red"), f" {run.project}/{run.routine}: {run.error}"]
    for project in all_projects:
        if project.is_paused(time.time()):
            yield [Styled("Paused:", "yellow"), f" {project.name}"]
        for hold in holds.holds(ledger, project.key):
            yield [Styled("Held:", "yellow"), f" {project.name}, because {hold.reason}"]
        for problem in holds.problems(ledger, project.key):
            yield [Styled("Invalid:", "red"), f" {project.name}/{problem}"]
    config_problem = workspace.config_error()
    if config_problem:
        yield [Styled("Invalid:", "red"), f" {config_problem}"]
    for text in _waiting_reasons(workspace):
        yield [Styled("Waiting:", "yellow"), f" {text}"]


def _waiting_reasons(workspace: Workspace) -> list[str]:
    prefixes = ("fetch:", "script:")
    return [text for prefix in prefixes for text in conditions.starting_with(workspace.ledger, prefix).values()]
