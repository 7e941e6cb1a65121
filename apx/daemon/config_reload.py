"""Picking up edits to `config.yaml` and to the machine's time zone. A broken file leaves the last good one in force."""

import asyncio
import contextlib
import logging
import time
from pathlib import Path

from apx.errors import InvalidFileError
from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from apx.spec.config import parse_config
from apx.spec.config_summary import read_config_file
from apx.system.clock import MINUTE, clear_local_zone_cache
from apx.system.files import write_atomically
from apx.system.fswatch import SAVE_EVENTS, FolderObserver, WatchSet, WatchSpec
from apx.workspace import Workspace

log = logging.getLogger(__name__)

_LOCALTIME = Path("/etc/localtime")
_ALERT_AFTER = 10 * MINUTE
# An editor may empty or move the file on its way to saving it, and a missing file counts as a valid config.
_DEBOUNCE = 0.2


def load_config_or_last_good(workspace: Workspace) -> None:
    """Load the config for a start. If it is broken, take the last one served with: an apx that is down cannot alert."""
    try:
        _ = workspace.config
    except InvalidFileError as error:
        copy = workspace.home.last_good_config
        try:
            workspace.config = parse_config(copy.read_bytes(), str(copy))
        except (OSError, InvalidFileError):
            raise error from None


def reload_config(workspace: Workspace) -> InvalidFileError | None:
    """Put the config's file in force and keep a copy of it. If it is broken, record an alert and return the error."""
    home = workspace.home
    try:
        content = read_config_file(home.config_file)
        workspace.config = parse_config(content, str(home.config_file))
    except InvalidFileError as error:
        text = workspace.redactor()(f"{error}\napx goes on with the last good config until this is mended.")
        log.warning("%s", text)
        conditions.record(workspace.ledger, ConditionKind.CONFIG, text=text, alert_at=time.time() + _ALERT_AFTER)
        return error
    conditions.clear(workspace.ledger, ConditionKind.CONFIG)
    with contextlib.suppress(OSError):
        if not home.last_good_config.exists() or home.last_good_config.read_bytes() != content:
            write_atomically(home.last_good_config, content, 0o600)
    return None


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
        reload_config(self._workspace)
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
