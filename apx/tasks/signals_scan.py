"""Scanning a project's tasks for a watch, and remembering which signals it has reported."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from apx.ledger import Ledger, projects, tasks
from apx.ledger.projects import Project
from apx.ledger.signals import SignalKey, forget_signals, mark_signals_reported, reported_signals
from apx.ledger.tasks import Task
from apx.spec.routine import Watch
from apx.system.git import GitError, git, is_in_repository
from apx.tasks import signals, store
from apx.tasks.signals import Activity, Signal
from apx.workspace import Workspace

MAX_SIGNALS_PER_SCAN = 100


@dataclass(frozen=True)
class NewSignals:
    """The signals that one scan found to be new, and those that have ended."""

    routine_key: int
    at: float
    new: Sequence[Signal]
    remaining: int
    """How many other signals are new, and are left for the next scan."""
    resolved: frozenset[SignalKey]
    """The signals that were reported before and no longer hold."""

    def mark_told(self, ledger: Ledger) -> None:
        forget_signals(ledger, self.routine_key, self.resolved)
        mark_signals_reported(ledger, self.routine_key, ((signal.key, signal.since) for signal in self.new), self.at)


async def scan(workspace: Workspace, project: Project, routine_key: int, rules: Watch, now: float) -> NewSignals:
    """Scan a project for new signals, without writing anything. Home scans every project."""
    open_tasks = store.list_tasks(workspace, project)
    found = list(signals.task_signals(open_tasks, rules, now))
    found += signals.project_signals(await _activities(workspace.ledger, open_tasks, rules, now), rules, now)
    reported = reported_signals(workspace.ledger, routine_key)
    new = signals.select_new(found, reported, rules, now)
    resolved = frozenset(reported.keys() - {signal.key for signal in found})
    return NewSignals(routine_key, now, new[:MAX_SIGNALS_PER_SCAN], max(0, len(new) - MAX_SIGNALS_PER_SCAN), resolved)


async def _activities(ledger: Ledger, open_tasks: Sequence[Task], rules: Watch, now: float) -> list[Activity]:
    """Find when each project with open tasks was last worked on.

    Git is asked only about the projects whose tasks alone would make them quiet.
    """
    counts = Counter(task.project_key for task in open_tasks)
    activities = []
    for project in projects.list_all(ledger):
        if not counts[project.key]:
            continue
        last = tasks.last_touched(ledger, project.key)
        if signals.has_elapsed(last, rules.quiet_project, now) and is_in_repository(project.folder):
            commit = await asyncio.to_thread(_last_commit, project.folder)
            last = min(last, commit, key=lambda moment: abs(now - moment))
        activities.append(Activity(project.key, project.name, counts[project.key], last))
    return activities


def _last_commit(folder: Path) -> float:
    """Return the time of the newest commit on any local branch, or 0 if git cannot read the folder."""
    try:
        arguments = "log", "-1", "--no-show-signature", "--format=%ct", "--branches", "HEAD", "--", "."
        return float(git(folder, *arguments, timeout=20) or 0)
    except GitError:
        return 0
