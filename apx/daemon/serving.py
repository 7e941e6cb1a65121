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

from apx.daemon.housekeeping import keep_house
from apx.daemon.loops import Loop
from apx.daemon.settings import Reloader
from apx.errors import ApxError
from apx.notices.outbox import Outbox
from apx.reconcile.following import Follower
from apx.reconcile.watcher import Watcher
from apx.runs.actions import COMMAND_ACTIONS, action_named
from apx.runs.dispatch import Dispatcher
from apx.runs.finishing import INTERRUPTED
from apx.runs.recovery import recover
from apx.runs.runner import Runner
from apx.spec.routine import Routine
from apx.system.folders import FolderObserver
from apx.system.home import Home
from apx.system.locks import turn
from apx.system.presence import be_present
from apx.workspace import Workspace

log = logging.getLogger(__name__)

# How long runs have to finish after SIGTERM. launchd kills at 20 seconds.
_GRACE = 10.0
# The event loop waits this long for another process's write, and then tries again later.
_PATIENCE = 1.0


async def serve(home: Home, port: int, ready: Callable[[str], None]) -> None:
    """Until SIGTERM or Ctrl-C. `ready` is given the panel's address."""
    workspace = Workspace(home, _PATIENCE)
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(_only_one(home))
        stack.callback(workspace.close)
        await workspace.aside(recover)
        me = stack.enter_context(be_present(home, serving=True))
        address = "http://127.0.0.1"
        observer = stack.enter_context(contextlib.closing(FolderObserver()))
        watcher, outbox, runner = (
            Watcher(workspace, observer),
            Outbox(workspace, me.name),
            Runner(workspace, me.name, resident=True),
        )
        dispatcher = Dispatcher(runner, look_again=watcher.look_again)
        # What was edited or deleted while apx was off must not run as it was.
        await watcher.step()
        _warm_up()
        steps = (
            dispatcher.step,
            outbox.step,
            watcher.step,
            Follower(workspace).step,
            Reloader(workspace, observer).step,
        )
        loops = [Loop(step) for step in (*steps, runner.hosts.plugins.step, partial(keep_house, workspace))]
        me.listen(*(loop.ring for loop in loops))
        ready(address)
        await stopping.wait()
        dispatcher.is_stopped = True
        log.info("Stopping. Runs have %d seconds to finish.", _GRACE)
        await runner.close(INTERRUPTED, _GRACE)
        for loop in loops:
            await loop.stop()
        await outbox.close()


@contextlib.contextmanager
def _only_one(home: Home) -> Iterator[None]:
    lock = home.state / "serve.lock"
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(turn(lock, wait=False))
        except BlockingIOError:
            raise ApxError(
                f"`apx serve` is already running for {home.root}, as {lock.read_text() or 'another process'}."
            ) from None
        with contextlib.suppress(OSError):
            lock.write_text(f"process {os.getpid()}, since {time.strftime('%Y-%m-%d %H:%M')}")
        yield


def _warm_up() -> None:
    """So that the first slot is as punctual as the rest."""
    Routine.model_rebuild()
    for name in COMMAND_ACTIONS:
        action_named(name)
    gc.collect()
    gc.freeze()
