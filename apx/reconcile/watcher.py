"""Applying saved edits. File events say which project to scan; a periodic rescan catches what they miss."""

import asyncio
import contextlib
import logging
import math
import os
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from apx.errors import ApxError
from apx.ledger import history, holds, projects, routines
from apx.ledger.holds import HoldKind
from apx.ledger.projects import Project
from apx.reconcile.apply import auto_apply
from apx.reconcile.loader import ROUTINES
from apx.reconcile.record import Via
from apx.system import scripts
from apx.system.fswatch import CHANGE_EVENTS, FOLDER_EVENTS, SAVE_EVENTS, FolderObserver, WatchSet, WatchSpec
from apx.system.git_files import OPERATION_FILES
from apx.trust.checkout import local_head, why_foreign
from apx.workspace import Workspace

log = logging.getLogger(__name__)

_RESCAN_INTERVAL = 300.0
_POLL_INTERVAL = 3.0
# A save is often several writes, and a checkout several files.
_DEBOUNCE = 0.04


class Watcher:
    """Watches local projects' files, and applies what changes."""

    def __init__(self, workspace: Workspace, observer: FolderObserver) -> None:
        self._workspace, self._observer = workspace, observer
        self._listeners: dict[int, WatchSet] = {}
        self._last_scans: dict[int, tuple[Project, float]] = {}
        self._requested: set[int] = set()
        self._refusals: dict[int, str | None] = {}
        self._last_history_key = history.last_key(workspace.ledger)

    def request_rescan(self, project_key: int) -> None:
        """Ask for a project to be scanned soon. It may be called from any thread."""
        if project_key not in self._requested:
            self._requested.add(project_key)
            self._workspace.wake_daemon()

    async def step(self) -> float | None:
        """Scan the projects that are due, and return when the next one is."""
        if self._requested:
            await asyncio.sleep(_DEBOUNCE)
        local = {project.key: project for project in projects.list_all(self._workspace.ledger) if not project.remote}
        for key in self._listeners.keys() - local.keys():
            self._listeners.pop(key).set_watches(set())
            self._last_scans.pop(key, None)
        requested, self._requested = self._requested, set()
        requested |= self._applied_elsewhere()
        now = time.time()
        due = [project for key, project in local.items() if key in requested or self._next_scan(project, now) <= now]
        if due:
            await self._workspace.in_thread(partial(self._scan, due))
        return min((self._next_scan(project, time.time()) for project in local.values()), default=None)

    def _applied_elsewhere(self) -> set[int]:
        """Return the projects that a command or the panel has just applied, which may name new scripts to watch."""
        ledger = self._workspace.ledger
        since, self._last_history_key = self._last_history_key, history.last_key(ledger)
        if since == self._last_history_key:
            return set()
        return history.projects_changed_since(ledger, since, but_not_via=Via.WATCHER)

    def _next_scan(self, project: Project, now: float) -> float:
        scanned_project, scanned_at = self._last_scans.get(project.key, (project, math.inf))
        if scanned_at > now or scanned_project.folder != project.folder:
            return now
        if self._listeners[project.key].needs_polling:
            return scanned_at + _POLL_INTERVAL
        return scanned_at + _RESCAN_INTERVAL

    def _scan(self, due: list[Project], workspace: Workspace) -> None:
        for project in due:
            listener = self._listeners.setdefault(
                project.key, WatchSet(self._observer, partial(self.request_rescan, project.key))
            )
            try:
                listener.set_watches(_watch_specs(workspace, project))
                self._note_checkout(workspace, project)
                auto_apply(workspace, project)
                if listener.set_watches(_watch_specs(workspace, project)):
                    self.request_rescan(project.key)
            except (ApxError, OSError) as error:
                log.warning("%s: %s", project.name, error)
                listener.needs_polling = True
            self._last_scans[project.key] = project, time.time()

    def _note_checkout(self, workspace: Workspace, project: Project) -> None:
        """Judge the checkout now, so that no slot waits for git, and wake the scheduler if the verdict has changed."""
        refusal = why_foreign(workspace, project)
        if refusal != self._refusals.get(project.key):
            self._refusals[project.key] = refusal
            workspace.wake_daemon()


def _watch_specs(workspace: Workspace, project: Project) -> set[WatchSpec]:
    """List what to watch: `.apc`, the scripts that commands name, HEAD, and git's other files during a git hold."""
    names: dict[Path, set[str]] = defaultdict(set)
    for path in _paths_outside_apc(workspace, project):
        if path.parent.is_dir():
            names[path.parent].add(path.name)
    head = local_head(project)
    if head:
        # A commit leaves HEAD's text as it is, but takes its lock.
        names[Path(head.git_dir)] |= {"HEAD", "HEAD.lock"}
        if any(hold.kind is HoldKind.GIT for hold in holds.holds(workspace.ledger, project.key)):
            names[Path(head.git_dir)] |= {"index", *OPERATION_FILES}
    specs = {WatchSpec(folder, SAVE_EVENTS, frozenset(wanted)) for folder, wanted in names.items()}
    specs.add(WatchSpec(project.folder, FOLDER_EVENTS, frozenset([".apc"])))
    if (project.folder / ".apc").is_dir():
        specs.add(WatchSpec(project.folder / ".apc", CHANGE_EVENTS))
    return specs


def _paths_outside_apc(workspace: Workspace, project: Project) -> set[Path]:
    """List the scripts, whether or not they exist yet, and the files that linked routines lead to."""
    paths = set()
    for approved in routines.approved_scripts(workspace.ledger, project.key):
        named = (
            path for path in scripts.named_paths(project.folder, approved.paths) if path.endswith(scripts.SUFFIXES)
        )
        paths |= {project.folder / path for path in (*named, *dict(approved.hashes))}
    with contextlib.suppress(OSError), os.scandir(project.folder / ROUTINES) as entries:
        paths |= {Path(entry.path) for entry in entries if entry.is_symlink()}
    return paths | {Path(os.path.realpath(path)) for path in paths}
