"""Finding the commit that a run ran at."""

import asyncio
import time
from pathlib import Path

from apx.ledger.projects import Project
from apx.system import git
from apx.system.threads import in_thread

Revision = tuple[str | None, bool]

_COMMIT_CACHE_SECONDS = 1.0
# This delay lets the run's own command start before git does.
_GIT_DELAY = 0.002


class CommitCache:
    """Asks git for a project's commit alongside a run, not before it, and once for runs that start together."""

    def __init__(self) -> None:
        self._lookups: dict[Path, tuple[float, asyncio.Task[Revision]]] = {}

    def lookup(self, project: Project) -> asyncio.Task[Revision] | None:
        """Return the task that reads the commit, or None for a followed project, whose claim has recorded it."""
        if project.remote:
            return None
        started, lookup = self._lookups.get(project.folder, (0.0, None))
        if lookup is None or time.monotonic() - started > _COMMIT_CACHE_SECONDS:
            lookup = asyncio.create_task(_read_revision(project.folder))
            self._lookups[project.folder] = time.monotonic(), lookup
        return lookup


async def _read_revision(folder: Path) -> Revision:
    if not git.is_in_repository(folder):
        return None, False
    await asyncio.sleep(_GIT_DELAY)
    return await in_thread(lambda: git.revision_of(folder))
