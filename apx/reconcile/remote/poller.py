"""Keeping followed projects at the tips of their branches."""

import asyncio
import logging
import time

from apx.errors import ApxError
from apx.ledger import conditions, projects
from apx.ledger.conditions import ConditionKind
from apx.ledger.projects import Project
from apx.notices.all_clear import clear_and_tell
from apx.reconcile.apply import auto_apply
from apx.reconcile.remote import updates
from apx.system.clock import HOUR
from apx.system.git import GitError
from apx.workspace import Workspace

log = logging.getLogger(__name__)

FETCH_INTERVAL = 60
_REFRESH_TIMEOUT = 15
_LOCK_RETRY_INTERVAL = 0.5


def sync(workspace: Workspace, key: int) -> None:
    """Bring a followed project up to date. A manual one is not fetched, but edits to its code are undone too."""
    project = projects.by_key(workspace.ledger, key)
    if not project.manual:
        _fetch_and_apply(workspace, project)
    updates.update_folder(workspace, project)


def _fetch_and_apply(workspace: Workspace, project: Project) -> None:
    """Fetch, and apply a new commit. A failed fetch changes nothing, and alerts once it has lasted an hour."""
    from apx.reconcile.remote import checkouts

    ledger, key = workspace.ledger, project.key
    try:
        with checkouts.at_tip(workspace, project) as tip:
            auto_apply(workspace, tip)
    except GitError as error:
        text = f"{project.name} stays at {(project.revision or '')[:7]}: {error}"
        conditions.record(ledger, ConditionKind.FETCH, key, text=text, alert_at=time.time() + HOUR)
    else:
        clear_and_tell(workspace, ConditionKind.FETCH, key, f"{project.name} can be fetched again.", time.time())


class RemotePoller:
    """Polls followed projects. Each is fetched in a thread of its own, so that one that hangs delays no other."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._fetches: dict[int, tuple[float, asyncio.Task[None]]] = {}

    async def step(self) -> float | None:
        """Update the folders that are ready, start the fetches that are due, and return when the next one is."""
        was_locked = False
        if updates.ready_to_update(self._workspace):
            was_locked = await self._workspace.in_thread(updates.update_ready)
        now = time.time()
        followed = [project for project in projects.list_all(self._workspace.ledger) if project.remote]
        for project in followed:
            started, fetch = self._fetches.get(project.key, (0.0, None))
            is_recent = 0 <= now - started < FETCH_INTERVAL
            is_running = fetch is not None and not fetch.done()
            if not is_recent and not is_running:
                self._fetches[project.key] = now, asyncio.create_task(self._sync(project))
        if was_locked:
            return now + _LOCK_RETRY_INTERVAL
        times = (self._fetches[project.key][0] + FETCH_INTERVAL for project in followed)
        return min((moment for moment in times if moment > now), default=None)

    async def refresh(self) -> None:
        """Fetch after downtime, before anything runs, since a routine may have been reverted meanwhile."""
        await self.step()
        fetches = [fetch for _, fetch in self._fetches.values()]
        if fetches:
            await asyncio.wait(fetches, timeout=_REFRESH_TIMEOUT)

    async def _sync(self, project: Project) -> None:
        try:
            await self._workspace.in_thread(lambda workspace: sync(workspace, project.key))
        except (ApxError, OSError) as error:
            log.warning("%s: %s", project.name, error)
