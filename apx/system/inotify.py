"""Watching folders on Linux, with two threads for all of them. watchdog's own observer takes a thread for each."""

import errno
import os
from collections.abc import Callable, Iterable

from watchdog import events
from watchdog.observers.inotify_c import CallbackId, InotifyConstants, InotifyEvent, InotifyFD, Mask, WatchDescriptor

_MASKS = {
    events.DirCreatedEvent: InotifyConstants.IN_CREATE,
    events.DirMovedEvent: InotifyConstants.IN_MOVE,
    events.DirDeletedEvent: InotifyConstants.IN_DELETE,
    events.FileCreatedEvent: InotifyConstants.IN_CREATE,
    events.FileMovedEvent: InotifyConstants.IN_MOVE,
    events.FileDeletedEvent: InotifyConstants.IN_DELETE,
    events.FileClosedEvent: InotifyConstants.IN_CLOSE_WRITE,
    events.FileModifiedEvent: InotifyConstants.IN_MODIFY | InotifyConstants.IN_ATTRIB,
}


class InotifyObserver:
    def __init__(self) -> None:
        self._inotify: InotifyFD | None = None

    def watch(
        self,
        folder: str,
        kinds: Iterable[type[events.FileSystemEvent]],
        on_event: Callable[[str | None], None],
        *,
        recursive: bool,
    ) -> Callable[[], None]:
        """Watch a folder, and return the function that ends the watch."""
        if self._inotify is None:
            self._inotify = InotifyFD()
            self._inotify.start()
        mask = 0
        for kind in kinds:
            mask |= _MASKS[kind]
        watch = _Watch(self._inotify, mask, on_event, recursive)
        try:
            watch.add(folder)
        except OSError:
            watch.close()
            raise
        return watch.close

    def close(self) -> None:
        if self._inotify:
            self._inotify.stop()
            self._inotify.join()


class _Watch:
    """One watch, which has a descriptor for each folder that it covers. It is watchdog's `WatchCallback`."""

    def __init__(self, inotify: InotifyFD, mask: int, on_event: Callable[[str | None], None], recursive: bool) -> None:
        self._inotify, self._mask, self._on_event, self._recursive = inotify, mask, on_event, recursive
        self._id = CallbackId(id(self))
        self._descriptors: set[WatchDescriptor] = set()

    def add(self, top: str) -> None:
        """Watch a folder and, if the watch is recursive, those below it that can be read."""
        folders = self._add_one(top)
        while folders:
            try:
                folders += self._add_one(folders.pop())
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    raise

    def close(self) -> None:
        self._inotify.remove_callbacks([(descriptor, self._id) for descriptor in self._descriptors])

    def on_event(self, event: InotifyEvent) -> None:
        if not event.mask & self._mask:
            return
        if event.is_directory and self._recursive:
            self._on_event(None)
        else:
            self._on_event(os.fsdecode(event.name))

    def on_watch_deleted(self, wd: WatchDescriptor) -> None:
        self._on_event(None)

    def on_queue_overflow(self) -> None:
        self._on_event(None)

    def on_events_lost(self) -> None:
        """Do nothing more: `on_queue_overflow` has asked for a scan."""

    def _add_one(self, folder: str) -> list[str]:
        """Watch one folder, and return the subfolders to watch. Listing comes last, so that none slips in between."""
        # The kernel has one mask for a folder, which other watches may share.
        mask = Mask(self._mask | InotifyConstants.IN_MASK_ADD | InotifyConstants.IN_ONLYDIR)
        if not os.access(folder, os.R_OK):
            # watchdog does not report this.
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), folder)
        self._descriptors.add(self._inotify.add_callback(os.fsencode(folder), mask, self, self._id))
        if not self._recursive:
            return []
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
