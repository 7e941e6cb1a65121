"""Which commit a run ran at. git is asked beside the run, not before it, and once for runs that start together."""

import asyncio
import time
from pathlib import Path

from apx.ledger.projects import Project
from apx.system import git
from apx.system.threads import in_thread

Revision = tuple[str | None, bool]

_FRESH_FOR = 1.0
# So that the run's own command is started before git is.
_HEAD_START = 0.002


class Revisions:
    def __init__(self) -> None:
        self._looks: dict[Path, tuple[float, asyncio.Task[Revision]]] = {}

    def of(self, project: Project) -> asyncio.Task[Revision] | None:
        """None for a followed project, whose commit the claim has recorded already."""
        if project.remote:
            return None
        asked, look = self._looks.get(project.folder, (0.0, None))
        if look is None or time.monotonic() - asked > _FRESH_FOR:
            look = asyncio.create_task(_look(project.folder))
            self._looks[project.folder] = time.monotonic(), look
        return look


async def _look(folder: Path) -> Revision:
    if not git.is_in_repository(folder):
        return None, False
    await asyncio.sleep(_HEAD_START)
    return await in_thread(lambda: git.revision_of(folder))
