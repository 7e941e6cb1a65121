"""Watching folders for changes. Events are only hints: whoever gets one scans the files to see what changed."""

import contextlib
import os
import sys
from collections.abc import Callable, Set
from functools import partial
from pathlib import Path
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

EventTypes = tuple[type[events.FileSystemEvent], ...]

FOLDER_EVENTS: EventTypes = (events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent)
_ENTRY_EVENTS: EventTypes = (*FOLDER_EVENTS, events.FileCreatedEvent, events.FileMovedEvent, events.FileDeletedEvent)
# Linux can say when a written file is closed, which spares us an event for each write to a nearby log.
SAVE_EVENTS: EventTypes = (
    *_ENTRY_EVENTS,
    events.FileClosedEvent if sys.platform == "linux" else events.FileModifiedEvent,
)
CHANGE_EVENTS: EventTypes = (*SAVE_EVENTS, events.FileModifiedEvent)


class WatchSpec(NamedTuple):
    """A folder to watch, and which of its events matter."""

    folder: Path
    kinds: EventTypes
    """Each event costs time, so ask for no more than is needed."""
    names: frozenset[str] | None = None
    """Only these entries matter. None means everything, at any depth."""


class WatchSet:
    """One caller's set of watches. `on_change` is called from another thread.

    Call `set_watches` before each scan: it renews the watches whose folders have been made, moved or replaced.
    """

    def __init__(self, observer: "FolderObserver", on_change: Callable[[], None]) -> None:
        self._observer, self._on_change = observer, on_change
        self._watches: dict[WatchSpec, tuple[Callable[[], None], int]] = {}
        self._stale: set[WatchSpec] = set()
        self.needs_polling = False
        """A folder is missing, or the system has no watch left to give, so the caller must poll."""

    def set_watches(self, specs: Set[WatchSpec]) -> bool:
        """Watch exactly these. Return True if a watch is new, since a change may have come before it was in place."""
        for spec, (unwatch, inode) in list(self._watches.items()):
            if spec not in specs or spec in self._stale or _inode(spec.folder) != inode:
                unwatch()
                self._stale.discard(spec)
                del self._watches[spec]
        before = len(self._watches)
        for spec in specs - self._watches.keys():
            with contextlib.suppress(OSError):
                inode = spec.folder.stat().st_ino
                folder, on_event = os.path.realpath(spec.folder), partial(self._on_event, spec)
                unwatch = self._observer.watch(folder, spec.kinds, on_event, recursive=spec.names is None)
                self._watches[spec] = unwatch, inode
        self.needs_polling = len(self._watches) < len(specs)
        return len(self._watches) > before

    def _on_event(self, spec: WatchSpec, name: str | None) -> None:
        """Hear that the entry with this name has changed or, with None, that the watch has to be made again."""
        if name is None:
            self._stale.add(spec)
        if name is None or spec.names is None or name in spec.names:
            self._on_change()


class _Handler(events.FileSystemEventHandler):
    def __init__(self, folder: str, on_event: Callable[[str | None], None]) -> None:
        self._folder, self._on_event = folder, on_event

    def dispatch(self, event: events.FileSystemEvent) -> None:
        for path in (event.src_path, event.dest_path):
            if path == self._folder:
                self._on_event(None)
            elif path:
                self._on_event(os.path.basename(os.fsdecode(path)))


class WatchdogObserver:
    """Watches outside Linux. watchdog shares a watch among all who ask for it, so its users are counted."""

    def __init__(self) -> None:
        self._observer = Observer()
        self._observer.start()
        self._users: dict[ObservedWatch, int] = {}

    def watch(
        self, folder: str, kinds: EventTypes, on_event: Callable[[str | None], None], *, recursive: bool
    ) -> Callable[[], None]:
        """Watch a folder, and return the function that ends the watch."""
        handler = _Handler(folder, on_event)
        watch = self._observer.schedule(handler, folder, recursive=recursive, event_filter=list(kinds))
        self._users[watch] = self._users.get(watch, 0) + 1
        return partial(self._unwatch, watch, handler)

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def _unwatch(self, watch: ObservedWatch, handler: _Handler) -> None:
        self._users[watch] -= 1
        if self._users[watch]:
            self._observer.remove_handler_for_watch(handler, watch)
        else:
            del self._users[watch]
            self._observer.unschedule(watch)


if sys.platform == "linux":
    from apx.system.inotify import InotifyObserver

    FolderObserver = InotifyObserver
else:
    FolderObserver = WatchdogObserver


def _inode(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None
