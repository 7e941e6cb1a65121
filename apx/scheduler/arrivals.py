"""Asking for a run of a `files` routine when a file has arrived and stopped growing."""

import json
import math
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from apx.errors import ApxError
from apx.ledger import handled, projects, requests, routines, runs
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin
from apx.runs.sources import files
from apx.spec.sources import fixed_folder
from apx.system.backoff import backoff
from apx.system.clock import HOUR, MINUTE
from apx.system.fswatch import SAVE_EVENTS, FolderObserver, WatchSet, WatchSpec
from apx.timetable.slots import is_for_this_machine
from apx.trust.checkout import why_foreign
from apx.workspace import Workspace

_POLL_INTERVAL = 0.5
# A network share sends no events.
_RESCAN_INTERVAL = MINUTE
# A file's times come from a coarser clock than a run's.
_CLOCK_TICK = 0.02
_FIRST_RETRY = 5 * MINUTE
_MAX_RETRY_DELAY = 6 * HOUR


@dataclass
class _FolderState:
    """What is known of the folders that one routine watches."""

    spec: str
    watches: WatchSet | None = None
    next_scan: float = 0
    has_event: bool = False
    first_seen: dict[str, float] = field(default_factory=dict)
    """When each unhandled file was first seen as it is now, by its key."""
    offered: frozenset[str] = frozenset()
    """The files for which a run was last asked."""
    retry_at: float = 0
    times_offered: int = 0


class Arrivals:
    """Watches the folders of `files` routines. Without an observer, it only looks when it is called."""

    def __init__(self, workspace: Workspace, observer: FolderObserver | None = None) -> None:
        self._workspace, self._observer = workspace, observer
        self._states: dict[int, _FolderState] = {}

    async def step(self) -> float | None:
        """Look at the folders that may have changed, and return when to look again."""
        now = time.time()
        watching = {routine.key: routine for routine in self._watching(now)}
        for key, state in list(self._states.items()):
            if key not in watching or watching[key].spec != state.spec:
                if state.watches:
                    state.watches.set_watches(set())
                del self._states[key]
        due = []
        for key, routine in watching.items():
            state = self._states.setdefault(key, _FolderState(routine.spec))
            if state.has_event or not now < state.next_scan <= now + _RESCAN_INTERVAL:
                due.append(routine)
        if due:
            await self._workspace.in_thread(partial(self._scan_all, due))
        return min((state.next_scan for state in self._states.values()), default=None)

    def _watching(self, now: float) -> list[AppliedRoutine]:
        return [
            routine
            for routine in routines.watching_files(self._workspace.ledger)
            if routine.paused_until <= now and is_for_this_machine(routine, self._workspace.config)
        ]

    def _scan_all(self, due: list[AppliedRoutine], workspace: Workspace) -> None:
        for routine in due:
            state = self._states[routine.key]
            project = projects.by_key(workspace.ledger, routine.project_key)
            patterns = json.loads(routine.spec)["files"]
            # From here on, an event is one that this scan may miss.
            state.next_scan = math.inf
            had_event, state.has_event = state.has_event, False
            is_watched = self._watch(state, project.folder, patterns)
            started = time.time()
            look_again = _offer_new_files(workspace, project, routine, patterns, state)
            # Events come in bursts, and wake nothing while the folder is polled.
            if had_event or not is_watched:
                look_again = min(look_again, started + _POLL_INTERVAL)
            # However large the folder, scanning it takes at most a fifth of the time.
            earliest = started + 5 * (time.time() - started)
            state.next_scan = min(max(look_again, earliest), started + _RESCAN_INTERVAL)

    def _watch(self, state: _FolderState, folder: Path, patterns: list[str]) -> bool:
        """Listen for events, and say whether they cover every pattern."""
        if not self._observer:
            return False
        if not state.watches:
            state.watches = WatchSet(self._observer, partial(self._on_event, state))
        folders = {fixed_folder(pattern) for pattern in patterns}
        # A watch takes in every subfolder, which is too much for the project's top.
        state.watches.set_watches({WatchSpec(folder / name, SAVE_EVENTS) for name in folders - {"."}})
        return "." not in folders and not state.watches.needs_polling

    def _on_event(self, state: _FolderState) -> None:
        if not state.has_event and state.next_scan > time.time() + _POLL_INTERVAL:
            state.has_event = True
            self._workspace.wake_daemon()


def _offer_new_files(
    workspace: Workspace, project: Project, routine: AppliedRoutine, patterns: list[str], state: _FolderState
) -> float:
    """Ask for a run if there are whole, unhandled files. Return when to look again, if nothing else happens."""
    ledger, now = workspace.ledger, time.time()
    if not routines.idle(ledger, [routine.key]) or requests.count_waiting(ledger, routine.key):
        return now + _POLL_INTERVAL
    known = set(handled.items(ledger, routine.key, files.SCOPE))
    try:
        found = files.scan(project.folder, patterns)
    except ApxError:
        # A run says what is wrong. A folder that has never held a file may just not have been made yet.
        if known or all((project.folder / fixed_folder(pattern)).exists() for pattern in patterns):
            return _ask_for_run(workspace, routine, state, frozenset({"unreadable"}), now)
        return math.inf
    departed = known - {file.key for file in found.values()}
    if departed and not why_foreign(workspace, project):
        with ledger.transaction(durable=False), ledger.bookkeeping():
            handled.forget_items(ledger, routine.key, [(files.SCOPE, key) for key in departed])
    new = {path: file for path, file in found.items() if file.key not in known}
    state.first_seen = {file.key: state.first_seen.get(file.key, min(file.changed, now)) for file in new.values()}
    still = {path: file for path, file in new.items() if state.first_seen[file.key] + files.SETTLE_SECONDS <= now}
    ready = {path: new[path] for path in files.settled(project.folder, still, still)}
    look_again = math.inf
    if ready:
        look_again = _ask_for_run(workspace, routine, state, _identify(workspace, routine, ready), now)
    elif not new:
        state.offered = frozenset()
    for path in new.keys() - ready.keys():
        settles = state.first_seen[new[path].key] + files.SETTLE_SECONDS
        look_again = min(look_again, settles if settles > now else now + _POLL_INTERVAL)
    return look_again


def _identify(workspace: Workspace, routine: AppliedRoutine, ready: dict[str, files.File]) -> frozenset[str]:
    """Name each file by its key or, if it changed during the last run, by its path.

    A routine that rewrites its own files then waits between runs, as one that fails does, and does not spin.
    """
    during_run = set()
    for run in runs.latest(workspace.ledger, 1, routine.key):
        ended = run.finished or math.inf
        during_run = {path for path, file in ready.items() if run.started - _CLOCK_TICK <= file.changed <= ended}
    return frozenset(path if path in during_run else file.key for path, file in ready.items())


def _ask_for_run(
    workspace: Workspace, routine: AppliedRoutine, state: _FolderState, ready: frozenset[str], now: float
) -> float:
    """Ask for a run for these files, unless one has lately been given the same ones. Return when to look again."""
    if ready != state.offered:
        state.offered, state.retry_at, state.times_offered = ready, 0, 0
    if now < state.retry_at:
        return state.retry_at
    requests.add(workspace.ledger, routine.key, Origin.FILE, now)
    state.retry_at = now + backoff(state.times_offered, _FIRST_RETRY, _MAX_RETRY_DELAY)
    state.times_offered += 1
    return now + _POLL_INTERVAL
