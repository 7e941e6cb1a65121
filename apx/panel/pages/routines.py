"""The page that lists a project's routines."""

from collections.abc import Sequence
from dataclasses import dataclass

from apx.errors import Problem
from apx.ledger import conditions, findings, overview, projects, requests, routines, runs
from apx.ledger.overview import Bar
from apx.ledger.projects import Project
from apx.ledger.routines import Applied
from apx.panel.visits import Visit, page
from apx.reconcile.standing import next_in_words


@dataclass(frozen=True)
class Row:
    routine: Applied
    standing: str
    bars: list[Bar]
    running: int | None
    is_waiting: bool
    error: str | None
    """The error of its last run, if that run failed."""
    problems: list[Problem]


def listing(request: Visit) -> str:
    workspace = request.workspace
    ledger = workspace.ledger
    all_projects = projects.every(ledger)
    counts = routines.counts(ledger)
    with_routines = [project for project in all_projects if counts.get(project.key)]
    default_project = (with_routines or all_projects)[0]
    project = workspace.project(request.path.get("project", default_project.name))

    applied = routines.every(ledger, project.key)
    failing = {run.routine_key for run in runs.failing(ledger)} & {routine.key for routine in applied}
    found = applied
    search = request.query.get("q", "").strip().casefold()
    if search:
        found = [routine for routine in found if search in f"{routine.id} {routine.name}".casefold()]
    if request.query.get("failing"):
        found = [routine for routine in found if routine.key in failing]
    found.sort(key=lambda routine: routine.name.casefold())
    shown = request.slice(lambda _: found)

    files = {routine.file for routine in applied}
    errors: list[str] = []
    for prefix in ("config", "fetch:"):
        errors.extend(conditions.starting_with(ledger, prefix).values())
    return request.show(
        "routines.html",
        projects=all_projects,
        counts=counts,
        project=project,
        shown=shown,
        rows=rows_of(request, project, shown.items),
        failing=len(failing),
        holds=findings.holds(ledger, project.key),
        problems=[problem for problem in findings.problems(ledger, project.key) if problem.file not in files],
        troubles=errors,
    )


def rows_of(request: Visit, project: Project, shown: Sequence[Applied]) -> list[Row]:
    ledger = request.workspace.ledger
    zone = request.workspace.config.zone
    running = {run.routine_key: run.id for run in runs.running(ledger)}
    waiting = requests.waiting_routines(ledger)
    problems = findings.problems(ledger, project.key)

    def row(routine: Applied) -> Row:
        bars = overview.bars_of(ledger, routine.key)
        failed = None
        if bars and bars[-1].outcome == runs.Outcome.FAILED:
            failed = runs.get(ledger, bars[-1].run_id)
        return Row(
            routine,
            next_in_words(routine, zone, request.now),
            bars,
            running.get(routine.key),
            routine.key in waiting,
            failed.error if failed else None,
            [problem for problem in problems if problem.file == routine.file],
        )

    return [row(routine) for routine in shown]


ROUTES = [page("/", listing), page("/routines/{project}", listing)]
