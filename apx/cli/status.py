import time
from collections.abc import Iterator

from apx.cli.opening import open_recovered
from apx.cli.options import Json, new_app
from apx.cli.output import Piece, Styled, say_json, say_lines
from apx.ledger import conditions, findings, projects, routines, runs
from apx.system.clock import friendly, iso
from apx.system.text import counted
from apx.workspace import Workspace

app = new_app()


@app.command()
def status(as_json: Json = False) -> None:
    """Show whether apx is serving, what runs next, and what needs you."""
    from apx.notices import inbox

    workspace = open_recovered()
    ledger = workspace.ledger
    notices = inbox.counts(workspace)
    if not as_json:
        say_lines(_lines(workspace, notices))
        return
    all_projects = projects.every(ledger)
    say_json(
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
                for hold in findings.holds(ledger, project.key)
            ],
            "problems": [
                {"project": project.name, "file": problem.file, "line": problem.line, "message": problem.message}
                for project in all_projects
                for problem in findings.problems(ledger, project.key)
            ],
            "config": workspace.config_trouble(),
            "waiting": _waiting_reasons(workspace),
        }
    )


def _lines(workspace: Workspace, notices: dict[str, int]) -> Iterator[list[Piece]]:
    ledger = workspace.ledger
    zone = workspace.zone
    all_projects = projects.every(ledger)
    if workspace.is_served:
        serving = Styled("running", "green")
    else:
        serving = Styled("not running, so nothing runs on schedule", "yellow")
    yield ["`apx serve` is ", serving, f"  ({workspace.home.root})"]
    slot = routines.first_slot_after(ledger, 0)
    next_slot = f"; the next slot is {friendly(slot, zone)}" if slot else ""
    routine_count = sum(routines.counts(ledger).values())
    yield [f"{counted(routine_count, 'routine')} in {counted(len(all_projects), 'project')}{next_slot}."]
    notice_counts = ", ".join(f"{count:,} {state}" for state, count in notices.items() if count)
    yield [f"Notices: {notice_counts or 'none'}."]
    for run in runs.running(ledger):
        yield [
            Styled("Running:", "cyan"),
            f" {run.project}/{run.routine}, run {run.id}, since {friendly(run.started, zone)}",
        ]
    for run in runs.failing(ledger):
        yield [Styled("Failing:", "red"), f" {run.project}/{run.routine}: {run.error}"]
    for project in all_projects:
        if project.is_paused(time.time()):
            yield [Styled("Paused:", "yellow"), f" {project.name}"]
        for hold in findings.holds(ledger, project.key):
            yield [Styled("Held:", "yellow"), f" {project.name}, because {hold.reason}"]
        for problem in findings.problems(ledger, project.key):
            yield [Styled("Invalid:", "red"), f" {project.name}/{problem}"]
    config_problem = workspace.config_trouble()
    if config_problem:
        yield [Styled("Invalid:", "red"), f" {config_problem}"]
    for text in _waiting_reasons(workspace):
        yield [Styled("Waiting:", "yellow"), f" {text}"]


def _waiting_reasons(workspace: Workspace) -> list[str]:
    prefixes = ("fetch:", "script:")
    return [text for prefix in prefixes for text in conditions.starting_with(workspace.ledger, prefix).values()]
