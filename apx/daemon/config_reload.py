"""Picking up edits to `config.yaml` and to the machine's time zone. A broken file leaves the last good one in force."""

import asyncio
import logging
import time
from pathlib import Path

from apx.errors import InvalidFileError
from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from apx.spec.config import load_config
from apx.system.clock import MINUTE, clear_local_zone_cache
from apx.system.fswatch import SAVE_EVENTS, FolderObserver, WatchSet, WatchSpec
from apx.workspace import Workspace

log = logging.getLogger(__name__)

_LOCALTIME = Path("/etc/localtime")
_ALERT_AFTER = 10 * MINUTE
# An editor may empty or move the file on its way to saving it, and a missing file counts as a valid config.
_DEBOUNCE = 0.2


class ConfigReloader:
    def __init__(self, workspace: Workspace, observer: FolderObserver) -> None:
        self._workspace, self._file = workspace, workspace.home.config_file
        self._listener = WatchSet(observer, self._on_change)
        self._config_stamp: tuple[int, ...] | None = None
        self._zone_stamp = _stat_stamp(_LOCALTIME)

    async def step(self) -> float | None:
        zone_stamp = _stat_stamp(_LOCALTIME)
        if zone_stamp != self._zone_stamp:
            # The machine's time zone has changed, as when a laptop travels.
            self._zone_stamp = zone_stamp
            clear_local_zone_cache()
        stamp = _stat_stamp(self._file)
        if stamp == self._config_stamp:
            return None
        self._listener.set_watches(
            {WatchSpec(path.parent, SAVE_EVENTS, frozenset([path.name])) for path in (self._file, self._file.resolve())}
        )
        await asyncio.sleep(_DEBOUNCE)
        if stamp != _stat_stamp(self._file):
            return time.time()
        try:
            self._workspace.config = load_config(self._file)
            conditions.clear(self._workspace.ledger, ConditionKind.CONFIG)
        except InvalidFileError as error:
            text = self._workspace.redactor()(f"{error}\nThe last good config stays in force until `apx serve` stops.")
            log.warning("%s", text)
            conditions.record(
                self._workspace.ledger, ConditionKind.CONFIG, text=text, alert_at=time.time() + _ALERT_AFTER
            )
        self._config_stamp = stamp
        self._workspace.wake_daemon()
        return None

    def _on_change(self) -> None:
        self._workspace.wake_daemon()


def _stat_stamp(file: Path) -> tuple[int, ...]:
    """Return values that change whenever the file does, or () if it cannot be found."""
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_ctime_ns, status.st_size
