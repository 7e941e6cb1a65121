"""The watcher, the runner, the outbox and the panel, in one process that sleeps until there is something to do."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import time
from collections.abc import Callable, Iterator
from functools import partial

from apx.daemon.heartbeat import Heartbeat
from apx.daemon.housekeeping import keep_house
from apx.daemon.loops import Loop
from apx.daemon.settings import Reloader
from apx.errors import ApxError
from apx.notices.outbox import Outbox
from apx.panel.listener import listening
from apx.reconcile.following import Follower
from apx.reconcile.watcher import Watcher
from apx.runs.actions import action_named
from apx.runs.dispatch import Dispatcher
from apx.runs.finishing import INTERRUPTED
from apx.runs.recovery import recover
from apx.runs.runner import Runner
from apx.spec.routine import COMMAND_ACTIONS, Routine
from apx.system.folders import FolderObserver
from apx.system.home import Home
from apx.system.locks import turn
from apx.system.presence import Presence, be_present
from apx.workspace import Workspace

log = logging.getLogger(__name__)

# How long runs have to finish after SIGTERM. launchd kills at 20 seconds.
_SHUTDOWN_GRACE = 10.0
# The event loop waits this long for another process's write, and then tries again later.
_BUSY_TIMEOUT = 1.0


async def serve(home: Home, port: int, ready: Callable[[str], None]) -> None:
    """Serve until SIGTERM or Ctrl-C. `ready` is called with the panel's address."""
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    with (
        _single_instance_lock(home),
        contextlib.closing(Workspace(home, _BUSY_TIMEOUT)) as workspace,
        be_present(home, serving=True) as process,
        contextlib.closing(FolderObserver()) as observer,
    ):
        await workspace.aside(recover)
        daemon = _Daemon(workspace, process, observer)
        with listening(home, port, lambda: workspace.config, daemon.is_healthy) as address:
            await daemon.start()
            ready(address)
            await stopping.wait()
            await daemon.stop()


class _Daemon:
    def __init__(self, workspace: Workspace, process: Presence, observer: FolderObserver) -> None:
        self._process = process
        self._watcher = Watcher(workspace, observer)
        self._runner = Runner(workspace, process.name, resident=True)
        poller = Follower(workspace)
        self._scheduler = Dispatcher(self._runner, request_rescan=self._watcher.look_again, on_wake=poller.freshen)
        self._outbox = Outbox(workspace, process.name)
        self._steps = (
            self._scheduler.step,
            self._outbox.step,
            self._watcher.step,
            self._runner.hosts.plugins.step,
            poller.step,
            Reloader(workspace, observer).step,
            Heartbeat(workspace, self.is_healthy).step,
            partial(keep_house, workspace),
        )
        self._loops: list[Loop] = []

    def is_healthy(self) -> bool:
        return not self._runner.keeper.trouble and all(loop.is_healthy for loop in self._loops)

    async def start(self) -> None:
        # What was edited or deleted while apx was off must not run as it was.
        await self._watcher.step()
        _warm_up()
        self._loops = [Loop(step) for step in self._steps]
        self._process.listen(*(loop.ring for loop in self._loops))

    async def stop(self) -> None:
        self._scheduler.is_stopped = True
        log.info("Stopping. Runs have %d seconds to finish.", _SHUTDOWN_GRACE)
        await self._runner.close(INTERRUPTED, _SHUTDOWN_GRACE)
        for loop in self._loops:
            await loop.stop()
        await self._outbox.close()


@contextlib.contextmanager
def _single_instance_lock(home: Home) -> Iterator[None]:
    """Hold the lock that keeps a second `apx serve` from starting for this home."""
    lock = home.state / "serve.lock"
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(turn(lock, wait=False))
        except BlockingIOError:
            holder = lock.read_text() or "another process"
            raise ApxError(f"`apx serve` is already running for {home.root}, as {holder}.") from None
        with contextlib.suppress(OSError):
            lock.write_text(f"process {os.getpid()}, since {time.strftime('%Y-%m-%d %H:%M')}")
        yield


def _warm_up() -> None:
    """Load what a run needs ahead of time, so that the first slot is as punctual as the rest."""
    Routine.model_rebuild()
    for name in COMMAND_ACTIONS:
        action_named(name)
    gc.collect()
    gc.freeze()
    gc.set_threshold(2000)
