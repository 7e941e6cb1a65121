"""Applying saved edits. File events say where to look; a rescan now and then catches what they miss."""

import asyncio
import contextlib
import json
import logging
import math
import os
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from apx.errors import ApxError
from apx.ledger import findings, projects, routines
from apx.ledger.findings import HoldKind
from apx.ledger.projects import Project
from apx.reconcile.applying import apply_unattended
from apx.reconcile.reading import ROUTINES
from apx.system import git, scripts
from apx.system.folders import CHANGES, FOLDERS, SAVES, FolderObserver, Interest, Listener
from apx.workspace import Workspace

log = logging.getLogger(__name__)

_RESCAN_EVERY = 300.0
_RESCAN_WITHOUT_EVENTS = 3.0
# A save is often several writes, and a checkout several files.
_SETTLE = 0.04


class Watcher:
    def __init__(self, workspace: Workspace, observer: FolderObserver) -> None:
        self._workspace, self._observer = workspace, observer
        self._listeners: dict[int, Listener] = {}
        self._looked: dict[int, tuple[Project, float]] = {}
        self._heard: set[int] = set()

    def look_again(self, project_key: int) -> None:
        """From any thread."""
        if project_key not in self._heard:
            self._heard.add(project_key)
            self._workspace.nudge()

    async def step(self) -> float | None:
        if self._heard:
            await asyncio.sleep(_SETTLE)
        local = {project.key: project for project in projects.every(self._workspace.ledger) if not project.remote}
        for key in self._listeners.keys() - local.keys():
            self._listeners.pop(key).listen_to(set())
            self._looked.pop(key, None)
        heard, self._heard = self._heard, set()
        now = time.time()
        if due := [project for key, project in local.items() if key in heard or self._next_look(project, now) <= now]:
            await self._workspace.aside(partial(self._look_at, due))
        return min((self._next_look(project, time.time()) for project in local.values()), default=None)

    def _next_look(self, project: Project, now: float) -> float:
        as_it_was, looked = self._looked.get(project.key, (project, math.inf))
        if looked > now or as_it_was.folder != project.folder:
            return now
        return looked + (_RESCAN_WITHOUT_EVENTS if self._listeners[project.key].is_deaf else _RESCAN_EVERY)

    def _look_at(self, due: list[Project], workspace: Workspace) -> None:
        for project in due:
            listener = self._listeners.setdefault(
                project.key, Listener(self._observer, partial(self.look_again, project.key))
            )
            try:
                listener.listen_to(_interests(workspace, project))
                apply_unattended(workspace, project)
                if listener.listen_to(_interests(workspace, project)):
                    self.look_again(project.key)
            except (ApxError, OSError) as error:
                log.warning("%s: %s", project.name, error)
                listener.is_deaf = True
            self._looked[project.key] = project, time.time()


def _interests(workspace: Workspace, project: Project) -> set[Interest]:
    """`.apc`, the scripts that commands name, and git's own files while git is why changes are held."""
    names: dict[Path, set[str]] = defaultdict(set)
    for path in _outside_apc(workspace, project):
        if path.parent.is_dir():
            names[path.parent].add(path.name)
    is_held = any(hold.kind is HoldKind.GIT for hold in findings.holds(workspace.ledger, project.key))
    if is_held and (checkout := git.look(project.folder)):
        names[Path(checkout.index).parent] |= {"HEAD", "index", *git.UNDER_WAY}
    interests = {Interest(folder, SAVES, frozenset(wanted)) for folder, wanted in names.items()}
    interests.add(Interest(project.folder, FOLDERS, frozenset([".apc"])))
    return interests | ({Interest(project.folder / ".apc", CHANGES)} if (project.folder / ".apc").is_dir() else set())


def _outside_apc(workspace: Workspace, project: Project) -> set[Path]:
    """Scripts, whether or not they exist yet, and the files that linked routines lead to."""
    paths = set()
    for words, approved in routines.script_tables(workspace.ledger, project.key):
        named = (path for path in scripts.named_paths(project.folder, words) if path.endswith(scripts.SUFFIXES))
        paths |= {project.folder / path for path in (*named, *json.loads(approved))}
    with contextlib.suppress(OSError), os.scandir(project.folder / ROUTINES) as entries:
        paths |= {Path(entry.path) for entry in entries if entry.is_symlink()}
    return paths | {Path(os.path.realpath(path)) for path in paths}
