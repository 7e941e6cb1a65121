"""Watching folders for changes. Events are only hints: whoever gets one scans the files to see what changed."""

import contextlib
import os
import sys
from collections.abc import Callable, Set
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
    """Each event costs time in three threads, so ask for no more than is needed."""
    names: frozenset[str] | None = None
    """Only these entries matter. None means everything, at any depth."""


class _Handler(events.FileSystemEventHandler):
    def __init__(self, spec: WatchSpec, on_change: Callable[[], None], watch_again: Callable[[str], None]) -> None:
        self._spec, self._on_change, self._watch_again = spec, on_change, watch_again
        self._folder = os.path.realpath(spec.folder)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        names = self._spec.names
        if names is None or any(os.path.basename(path) in names or path == self._folder for path in paths):
            if event.is_directory:
                for path in paths:
                    self._watch_again(path)
            self._on_change()


class WatchSet:
    """One caller's set of watches. `on_change` is called from another thread."""

    def __init__(self, observer: "FolderObserver", on_change: Callable[[], None]) -> None:
        self._observer, self._on_change = observer, on_change
        self._watches: dict[WatchSpec, tuple[ObservedWatch, _Handler, int]] = {}
        self._replaced: set[str] = set()
        self.needs_polling = False
        """A folder is missing, or the system has no watch left to give, so the caller must poll."""

    def set_watches(self, specs: Set[WatchSpec]) -> bool:
        """Watch exactly these. Return True if a watch is new, since a change may have come before it was in place."""
        replaced, self._replaced = self._replaced, set()
        for spec, (watch, handler, inode) in list(self._watches.items()):
            if spec not in specs or watch.path in replaced or _inode(spec.folder) != inode:
                self._observer.remove_watch(watch, handler)
                del self._watches[spec]
        before = len(self._watches)
        for spec in specs - self._watches.keys():
            handler = _Handler(spec, self._on_change, lambda path: self._replaced.add(path))
            with contextlib.suppress(OSError):
                inode = spec.folder.stat().st_ino
                self._watches[spec] = self._observer.add_watch(spec, handler), handler, inode
        self.needs_polling = len(self._watches) < len(specs)
        return len(self._watches) > before


class FolderObserver:
    """Counts the users of each watch, since watchdog shares one among all who ask for the same folder."""

    def __init__(self) -> None:
        self._observer = Observer()
        self._observer.start()
        self._users: dict[ObservedWatch, int] = {}

    def add_watch(self, spec: WatchSpec, handler: _Handler) -> ObservedWatch:
        folder = os.path.realpath(spec.folder)
        # Of two watches on one folder, watchdog gives the kernel only the later one's kinds.
        kinds = set(spec.kinds)
        for other in list(self._users):
            if other.path == folder and other.event_filter:
                kinds.update(other.event_filter)
        watch = self._observer.schedule(handler, folder, recursive=spec.names is None, event_filter=list(kinds))
        self._users[watch] = self._users.get(watch, 0) + 1
        return watch

    def remove_watch(self, watch: ObservedWatch, handler: _Handler) -> None:
        self._users[watch] -= 1
        if self._users[watch]:
            self._observer.remove_handler_for_watch(handler, watch)
        else:
            del self._users[watch]
            self._observer.unschedule(watch)

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()


def _inode(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None
