"""The tries and replays that the editor has started. Each runs in a thread, and its page asks how far it is."""

import asyncio
import contextlib
import logging
import secrets
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import Any

from apx.errors import ApxError
from apx.workspace import Workspace

log = logging.getLogger(__name__)

MAX_RUNNING = 4
_MAX_KEPT = 16
_MAX_PROGRESS_LINES = 6
# A browser lets a hidden tab's timers fire only once a minute.
_ABANDONED_AFTER = 90.0
_STOP_CHECK_INTERVAL = 0.25

Work = Callable[[Workspace, Callable[[str], None]], Awaitable[dict[str, Any]]]


class TrialJob:
    """One trial. It stops when it is told to, or when its page has been closed."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(8)
        self.result: dict[str, Any] | None = None
        """The values for the template, once it has ended."""
        self.is_stopping = False
        self.last_asked = time.monotonic()
        self._first_line: list[str] = []
        self._last_lines: deque[str] = deque(maxlen=_MAX_PROGRESS_LINES)

    @property
    def progress(self) -> list[str]:
        """The first line, which for a replay is its cost, and the latest ones."""
        return [*self._first_line, *self._last_lines.copy()]

    def run(self, workspace: Workspace, work: Work) -> None:
        try:
            with closing(workspace):
                self.result = asyncio.run(self._until_stopped(work(workspace, self._report)))
        except (ApxError, OSError) as error:
            self.result = {"failure": str(error)}
        except Exception:
            log.exception("A trial broke: this is a bug in apx")
            self.result = {"failure": "This is a bug in apx. Its log says where."}

    async def _until_stopped(self, work: Awaitable[dict[str, Any]]) -> dict[str, Any]:
        task = asyncio.ensure_future(work)
        while not task.done():
            await asyncio.wait([task], timeout=_STOP_CHECK_INTERVAL)
            if self.is_stopping or time.monotonic() - self.last_asked > _ABANDONED_AFTER:
                task.cancel()
                break
        with contextlib.suppress(asyncio.CancelledError):
            return await task
        return {"failure": "It was stopped."}

    def _report(self, line: str) -> None:
        if self._first_line:
            self._last_lines.append(line)
        else:
            self._first_line.append(line)


_jobs: dict[str, TrialJob] = {}
_lock = threading.Lock()


def start(workspace: Workspace, work: Work) -> TrialJob:
    own_workspace = Workspace(workspace.home, usage_only=True)
    own_workspace.config = workspace.config
    job = TrialJob()
    with _lock:
        ended = [each.id for each in _jobs.values() if each.result is not None]
        if len(_jobs) - len(ended) >= MAX_RUNNING:
            raise ApxError(f"{MAX_RUNNING} trials are under way. Wait for one to end.")
        for job_id in ended[:-_MAX_KEPT]:
            del _jobs[job_id]
        _jobs[job.id] = job
    threading.Thread(target=job.run, args=(own_workspace, work), daemon=True).start()
    return job


def find(job_id: str) -> TrialJob:
    job = _jobs.get(job_id)
    if job is None:
        raise ApxError("This trial is gone, since apx was restarted or this page was left. Start it again.")
    job.last_asked = time.monotonic()
    return job
