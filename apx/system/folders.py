"""Hearing of changes in folders. Events are only hints: whoever gets one looks for themselves."""

import contextlib
import os
import sys
from collections.abc import Callable, Set
from pathlib import Path
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

Kinds = tuple[type[events.FileSystemEvent], ...]

FOLDERS: Kinds = (events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent)
_ENTRIES: Kinds = (*FOLDERS, events.FileCreatedEvent, events.FileMovedEvent, events.FileDeletedEvent)
# Linux can say when a file is done with, which spares us each write to a log that lies beside it.
SAVES: Kinds = (*_ENTRIES, events.FileClosedEvent if sys.platform == "linux" else events.FileModifiedEvent)
CHANGES: Kinds = (*SAVES, events.FileModifiedEvent)


class Interest(NamedTuple):
    folder: Path
    kinds: Kinds
    """Each event costs time in three threads, so ask for no more than is needed."""
    names: frozenset[str] | None = None
    """The entries that matter. None is everything, at any depth."""


class _Handler(events.FileSystemEventHandler):
    def __init__(self, interest: Interest, heard: Callable[[], None], watch_again: Callable[[str], None]) -> None:
        self._interest, self._heard, self._watch_again = interest, heard, watch_again
        self._folder = os.path.realpath(interest.folder)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        names = self._interest.names
        if names is None or any(os.path.basename(path) in names or path == self._folder for path in paths):
            for path in paths if event.is_directory else ():
                self._watch_again(path)
            self._heard()


class Listener:
    """One party's watches. `heard` is called from another thread."""

    def __init__(self, observer: "FolderObserver", heard: Callable[[], None]) -> None:
        self._observer, self._heard = observer, heard
        self._placed: dict[Interest, tuple[ObservedWatch, _Handler, int]] = {}
        self._replaced: set[str] = set()
        self.is_deaf = False
        """A folder is missing, or the system has no watch left to give, so it must be looked at by the clock."""

    def listen_to(self, interests: Set[Interest]) -> bool:
        """True if a watch is new, in which case something may have happened before it was in place."""
        replaced, self._replaced = self._replaced, set()
        for interest, (watch, handler, inode) in list(self._placed.items()):
            if interest not in interests or watch.path in replaced or _inode(interest.folder) != inode:
                self._observer.drop(watch, handler)
                del self._placed[interest]
        before = len(self._placed)
        for interest in interests - self._placed.keys():
            handler = _Handler(interest, self._heard, lambda path: self._replaced.add(path))
            with contextlib.suppress(OSError):
                inode = interest.folder.stat().st_ino
                self._placed[interest] = self._observer.place(interest, handler), handler, inode
        self.is_deaf = len(self._placed) < len(interests)
        return len(self._placed) > before


class FolderObserver:
    """watchdog shares one watch among all who ask for the same folder, so this counts them."""

    def __init__(self) -> None:
        self._observer = Observer()
        self._observer.start()
        self._users: dict[ObservedWatch, int] = {}

    def place(self, interest: Interest, handler: _Handler) -> ObservedWatch:
        folder = os.path.realpath(interest.folder)
        # Of two watches on one folder, watchdog gives the kernel only the later one's kinds.
        kinds = set(interest.kinds).union(
            *(other.event_filter or () for other in list(self._users) if other.path == folder)
        )
        watch = self._observer.schedule(handler, folder, recursive=interest.names is None, event_filter=list(kinds))
        self._users[watch] = self._users.get(watch, 0) + 1
        return watch

    def drop(self, watch: ObservedWatch, handler: _Handler) -> None:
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
