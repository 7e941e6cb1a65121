"""A project's routines."""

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
    """Of its last run."""
    problems: list[Problem]


def listing(visit: Visit) -> str:
    workspace, ledger = visit.workspace, visit.workspace.ledger
    every, counts = projects.every(ledger), routines.counts(ledger)
    fullest = next((each for each in every if counts.get(each.key)), every[0])
    project = workspace.project(visit.path.get("project", fullest.name))
    applied, sought = routines.every(ledger, project.key), visit.query.get("q", "").strip().casefold()
    failing = {run.routine_key for run in runs.failing(ledger)} & {each.key for each in applied}
    found = [each for each in applied if sought in f"{each.id} {each.name}".casefold()] if sought else applied
    found = [each for each in found if each.key in failing] if visit.query.get("failing") else found
    found.sort(key=lambda each: each.name.casefold())
    shown, files = visit.slice(lambda _: found), {each.file for each in applied}
    return visit.show(
        "routines.html",
        projects=every,
        counts=counts,
        project=project,
        shown=shown,
        rows=rows_of(visit, project, shown.items),
        failing=len(failing),
        holds=findings.holds(ledger, project.key),
        problems=[problem for problem in findings.problems(ledger, project.key) if problem.file not in files],
        troubles=[
            text for prefix in ("config", "fetch:") for text in conditions.starting_with(ledger, prefix).values()
        ],
    )


def rows_of(visit: Visit, project: Project, shown: Sequence[Applied]) -> list[Row]:
    ledger, zone = visit.workspace.ledger, visit.workspace.config.zone
    running = {run.routine_key: run.id for run in runs.running(ledger)}
    waiting, problems = requests.waiting_routines(ledger), findings.problems(ledger, project.key)

    def row(routine: Applied) -> Row:
        bars = overview.bars_of(ledger, routine.key)
        failed = runs.get(ledger, bars[-1].run_id) if bars and bars[-1].outcome == runs.Outcome.FAILED else None
        return Row(
            routine,
            next_in_words(routine, zone, visit.now),
            bars,
            running.get(routine.key),
            routine.key in waiting,
            failed.error if failed else None,
            [problem for problem in problems if problem.file == routine.file],
        )

    return list(map(row, shown))


ROUTES = [page("/", listing), page("/routines/{project}", listing)]
