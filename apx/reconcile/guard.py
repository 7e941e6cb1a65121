"""Noticing changes made while an agent had a local MCP server, which could have written them."""

import contextlib
import time

from apx.ledger import findings, guards, projects
from apx.ledger.findings import HoldKind
from apx.reconcile import remotes
from apx.reconcile.holds import agent_hold
from apx.reconcile.recording import record_holds
from apx.reconcile.survey import pending, reconciling
from apx.system.git import GitError
from apx.workspace import Workspace


def begin(workspace: Workspace, run_id: int) -> None:
    ledger = workspace.ledger
    with reconciling(workspace):
        before = {project.key: pending(workspace, project) for project in projects.every(ledger) if not project.remote}
        with ledger.transaction():
            guards.add(ledger, run_id, before)


def end(workspace: Workspace, run_id: int) -> None:
    """Call it once the run's processes are gone."""
    ledger = workspace.ledger
    with reconciling(workspace):
        new_holds = {}
        for project in projects.every(ledger):
            if (before := guards.pending_before(ledger, project.key).get(run_id)) is None:
                return
            if project.remote:
                # The run must end whatever git says. The next fetch restores it too, before it applies anything.
                with contextlib.suppress(GitError, OSError):
                    remotes.restore(project)
            elif hold := agent_hold(pending(workspace, project), before, run_id):
                new_holds[project] = hold
        with ledger.transaction():
            for project, hold in new_holds.items():
                others = [other for other in findings.holds(ledger, project.key) if other.kind is not HoldKind.AGENT]
                record_holds(ledger, project, [*others, hold], time.time())
            guards.remove(ledger, run_id)
    workspace.nudge()
