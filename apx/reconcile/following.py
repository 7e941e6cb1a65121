"""Keeping followed projects at the tips of their branches."""

import time

from apx.ledger import conditions, projects, runs
from apx.reconcile import remotes
from apx.reconcile.applying import apply_unattended
from apx.system.clock import HOUR
from apx.system.git import GitError
from apx.workspace import Workspace

FETCH_EVERY = 60


def catch_up(workspace: Workspace, key: int) -> None:
    """Fetch, and apply a new commit. A failed fetch changes nothing, and alerts once it has lasted an hour."""
    ledger = workspace.ledger
    with remotes.following(workspace, projects.by_key(ledger, key)):
        project = projects.by_key(ledger, key)
        try:
            tip = remotes.fetch(workspace, project)
        except GitError as error:
            text = (
                f"{project.name}: its remote cannot be fetched, so it stays at {(project.revision or '')[:7]}. {error}"
            )
            conditions.note(ledger, f"fetch:{key}", text, time.time() + HOUR)
            return
        conditions.clear(ledger, f"fetch:{key}")
        is_idle = all(run.project != project.name for run in runs.running(ledger))
        if is_idle:
            remotes.restore(project)
        if is_idle or tip.revision != project.revision:
            apply_unattended(workspace, tip)
        remotes.retire_checkouts(workspace, project, tip.revision)
