"""The page that lists a project's routines."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from apx.errors import Problem
from apx.ledger import holds, requests, routines, runs
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import RecentRun
from apx.panel.request import PageRequest, page
from apx.timetable.format import describe_next_run


@dataclass(frozen=True)
class Row:
    routine: AppliedRoutine
    status: str
    bars: list[RecentRun]
    running: int | None
    is_waiting: bool
    error: str | None
    """The error of its last run, if that run failed."""
    problems: list[Problem]

    @property
    def version(self) -> str:
        return version_of(self.routine)


def version_of(routine: AppliedRoutine) -> str:
    """Return a value that changes with what the routine would do. Its page's actions carry it."""
    return hashlib.sha256(f"{routine.spec}{routine.encoded_hashes}".encode()).hexdigest()[:16]


def listing(request: PageRequest) -> str:
    workspace = request.workspace
    ledger = workspace.ledger
    status = request.status
    all_projects = status.projects
    counts = status.routine_counts
    with_routines = [project for project in all_projects if counts.get(project.key)]
    default_project = (with_routines or all_projects)[0]
    project = workspace.project(request.path.get("project", default_project.name))

    applied = routines.list_all(ledger, project.key)
    failing = {run.routine_key for run in status.failing} & {routine.key for routine in applied}
    found = applied
    search = request.query.get("q", "").strip().casefold()
    if search:
        found = [routine for routine in found if search in f"{routine.id} {routine.name}".casefold()]
    if request.query.get("failing"):
        found = [routine for routine in found if routine.key in failing]
    found.sort(key=lambda routine: routine.name.casefold())
    shown = request.paginate(lambda _: found)

    return request.render_page(
        "routines.html",
        projects=all_projects,
        counts=counts,
        project=project,
        shown=shown,
        rows=build_rows(request, project, shown.items),
        failing=len(failing),
    )


def build_rows(request: PageRequest, project: Project, shown: Sequence[AppliedRoutine]) -> list[Row]:
    ledger = request.workspace.ledger
    zone = request.workspace.config.zone
    running = {run.routine_key: run.id for run in runs.running(ledger)}
    waiting = requests.waiting_routines(ledger)
    problems = holds.problems(ledger, project.key)

    def row(routine: AppliedRoutine) -> Row:
        bars = runs.recent_runs(ledger, routine.key)
        failed = None
        if bars and bars[-1].outcome == runs.Outcome.FAILED:
            failed = runs.get(ledger, bars[-1].run_id)
        return Row(
            routine,
            describe_next_run(routine, zone, request.now),
            bars,
            running.get(routine.key),
            routine.key in waiting,
            failed.error if failed else None,
            [problem for problem in problems if problem.file == routine.file],
        )

    return [row(routine) for routine in shown]


ROUTES = [page("/", listing), page("/routines/{project}", listing)]
