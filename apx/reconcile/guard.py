"""Noticing changes made while an agent had a local MCP server, which could have written them."""

import contextlib
import time

from apx.ledger import guards, holds, projects
from apx.ledger.holds import HoldKind
from apx.reconcile.diff import reconcile_lock, unapplied_hashes
from apx.reconcile.holds import agent_hold
from apx.reconcile.record import record_holds
from apx.reconcile.remote import checkouts
from apx.system.git import GitError
from apx.workspace import Workspace


def begin(workspace: Workspace, run_id: int) -> None:
    ledger = workspace.ledger
    with reconcile_lock(workspace):
        before = {
            project.key: unapplied_hashes(workspace, project)
            for project in projects.list_all(ledger)
            if not project.remote
        }
        with ledger.transaction():
            guards.add_guard(ledger, run_id, before)


def end(workspace: Workspace, run_id: int) -> None:
    """Call it once the run's processes are gone."""
    ledger = workspace.ledger
    with reconcile_lock(workspace):
        new_holds = {}
        for project in projects.list_all(ledger):
            if (before := guards.pending_before(ledger, project.key).get(run_id)) is None:
                return
            if project.remote:
                # The run must end whatever git says. The next fetch restores it too, before it applies anything.
                with contextlib.suppress(GitError, OSError):
                    checkouts.restore(project)
            elif hold := agent_hold(unapplied_hashes(workspace, project), before, run_id):
                new_holds[project] = hold
        with ledger.transaction():
            for project, hold in new_holds.items():
                others = [other for other in holds.holds(ledger, project.key) if other.kind is not HoldKind.AGENT]
                record_holds(ledger, project, [*others, hold], time.time())
            guards.remove_guard(ledger, run_id)
