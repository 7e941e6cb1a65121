"""Picking up edits to `config.yaml` and to the machine's time zone. A broken file leaves the last good one in force."""

import asyncio
import logging
import time
from pathlib import Path

from apx.errors import InvalidFileError
from apx.ledger import conditions
from apx.spec.config import load_config
from apx.system.clock import MINUTE, forget_machines_zone
from apx.system.folders import SAVES, FolderObserver, Interest, Listener
from apx.workspace import Workspace

log = logging.getLogger(__name__)

_MACHINES_ZONE = Path("/etc/localtime")
_CONDITION = "config"
_INVALID_FOR = 10 * MINUTE
# An editor may empty or move the file on its way to saving it, and no file is a valid config.
_SETTLE = 0.2


class Reloader:
    def __init__(self, workspace: Workspace, observer: FolderObserver) -> None:
        self._workspace, self._file = workspace, workspace.home.config_file
        self._listener = Listener(observer, self._heard)
        self._read: tuple[int, ...] | None = None
        self._zone = _stamp(_MACHINES_ZONE)

    async def step(self) -> float | None:
        if (zone := _stamp(_MACHINES_ZONE)) != self._zone:
            # A laptop has travelled.
            self._zone = zone
            forget_machines_zone()
        if (stamp := _stamp(self._file)) == self._read:
            return None
        self._listener.listen_to(
            {Interest(path.parent, SAVES, frozenset([path.name])) for path in (self._file, self._file.resolve())}
        )
        await asyncio.sleep(_SETTLE)
        if stamp != _stamp(self._file):
            return time.time()
        try:
            self._workspace.config = load_config(self._file)
            conditions.clear(self._workspace.ledger, _CONDITION)
        except InvalidFileError as error:
            text = self._workspace.mask()(f"{error}\nThe last good config stays in force until `apx serve` stops.")
            log.warning("%s", text)
            conditions.note(self._workspace.ledger, _CONDITION, text, time.time() + _INVALID_FOR)
        self._read = stamp
        self._workspace.nudge()
        return None

    def _heard(self) -> None:
        self._workspace.nudge()


def _stamp(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_ctime_ns, status.st_size
