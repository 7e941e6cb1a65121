"""`apx serve`: the scheduler, the watcher, the outbox and the panel, in one process that sleeps until there is work."""

import asyncio
import contextlib
import gc
import logging
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from apx.daemon.config_reload import ConfigReloader, load_config_or_last_good
from apx.daemon.heartbeat import Heartbeat
from apx.daemon.preload import Preloader
from apx.daemon.prune import prune_daily
from apx.daemon.stop import StopSignals, let_runs_finish
from apx.daemon.trim import HeapTrimmer, use_one_heap
from apx.errors import ApxError
from apx.notices.outbox import Outbox
from apx.panel.listener import listening
from apx.reconcile.remote.poller import RemotePoller
from apx.reconcile.watcher import Watcher
from apx.replies.listener import Listener
from apx.runs.actions import load_action
from apx.runs.outcome import INTERRUPTED
from apx.runs.recovery import recover
from apx.runs.runner import Runner
from apx.scheduler.arrivals import Arrivals
from apx.scheduler.scheduler import Scheduler
from apx.scheduler.sleep import MAX_SLEEP
from apx.spec.actions import COMMAND_ACTIONS
from apx.spec.routine import Routine
from apx.system.files import file_lock
from apx.system.fswatch import FolderObserver
from apx.system.home import Home
from apx.system.liveness import ProcessRegistration, register_process
from apx.workspace import Workspace

log = logging.getLogger(__name__)

_RETRY_AFTER_ERROR = 5.0

# The event loop waits this long for another process's write, and then tries again later.
_BUSY_TIMEOUT = 1.0


class Loop:
    """Calls one step function again and again, sleeping until the time that it asks for or until woken."""

    def __init__(self, step: Callable[[], Awaitable[float | None]]) -> None:
        """Start the loop. `step` does what is due, and returns the moment at which it next wants to be called."""
        self._step = step
        self._wakeup = asyncio.Event()
        self._last_error: str | None = None
        self._task = asyncio.create_task(self._run())

    @property
    def is_healthy(self) -> bool:
        return self._last_error is None

    def wake(self) -> None:
        """Have the step called soon. A step's own write does not wake it, or it might never rest."""
        if asyncio.current_task() is not self._task:
            self._wakeup.set()

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        while True:
            self._wakeup.clear()
            wake_at = await self._try_step()
            delay = MAX_SLEEP
            if wake_at is not None:
                delay = min(max(wake_at - time.time(), 0), MAX_SLEEP)
            # The kernel may stretch a sleep by a thousandth of its length, so a long sleep ends early and a short,
            # accurate one follows.
            if delay > 0.5:
                delay -= 0.1
            timer = asyncio.get_running_loop().call_later(delay, self._wakeup.set)
            await self._wakeup.wait()
            timer.cancel()

    async def _try_step(self) -> float | None:
        try:
            wake_at = await self._step()
        except Exception as error:
            if str(error) != self._last_error:
                log.error("%s", error, exc_info=not isinstance(error, ApxError | OSError))
            self._last_error = str(error)
            return time.time() + _RETRY_AFTER_ERROR
        self._last_error = None
        return wake_at


async def serve(home: Home, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Serve until SIGTERM or Ctrl-C. `ready` is called with the panel's address."""
    signals = StopSignals()
    use_one_heap()
    with (
        _single_instance_lock(home),
        contextlib.closing(Workspace(home, _BUSY_TIMEOUT)) as workspace,
        register_process(home, serving=True) as process,
        contextlib.closing(FolderObserver()) as observer,
    ):
        load_config_or_last_good(workspace)
        await workspace.in_thread(recover)
        daemon = _Daemon(workspace, process, observer)
        async with listening(home, host, port, lambda: workspace.config, daemon.is_healthy) as address:
            await daemon.start()
            ready(address)
            await signals.first
            await daemon.stop(signals)


class _Daemon:
    def __init__(self, workspace: Workspace, process: ProcessRegistration, observer: FolderObserver) -> None:
        self._workspace = workspace
        self._process = process
        self._watcher = Watcher(workspace, observer)
        self._runner = Runner(workspace, process.name, resident=True)
        poller = RemotePoller(workspace)
        self._scheduler = Scheduler(self._runner, request_rescan=self._watcher.request_rescan, on_wake=poller.refresh)
        self._outbox = Outbox(workspace, process.name)
        self._listener = Listener(workspace)
        self._steps = (
            self._scheduler.step,
            self._outbox.step,
            self._listener.step,
            self._watcher.step,
            Arrivals(workspace, observer).step,
            self._runner.processes.plugins.step,
            Preloader(workspace, self._runner.processes).step,
            poller.step,
            ConfigReloader(workspace, observer).step,
            Heartbeat(workspace, self.is_healthy).step,
            partial(prune_daily, workspace),
            HeapTrimmer(workspace.ledger).step,
        )
        self._loops: list[Loop] = []

    def is_healthy(self) -> bool:
        return not self._runner.writer.error and all(loop.is_healthy for loop in self._loops)

    async def start(self) -> None:
        # What was edited or deleted while apx was off must not run as it was.
        await self._watcher.step()
        _warm_up()
        self._loops = [Loop(step) for step in self._steps]
        self._process.listen(self._wake)
        self._workspace.ledger.on_write = self._wake

    async def stop(self, signals: StopSignals) -> None:
        self._scheduler.is_stopped = True
        await self._listener.stop()
        await let_runs_finish(self._runner, signals)
        await self._runner.close(INTERRUPTED)
        for loop in self._loops:
            await loop.stop()
        if not signals.second.done():
            # The last run's notice must not wait for the next start.
            with contextlib.suppress(ApxError):
                await self._outbox.step(gather=False)
        await self._outbox.close()

    def _wake(self) -> None:
        for loop in self._loops:
            loop.wake()


@contextlib.contextmanager
def _single_instance_lock(home: Home) -> Iterator[None]:
    """Hold the lock that keeps a second `apx serve` from starting for this home."""
    lock = home.state / "serve.lock"
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(file_lock(lock, wait=False))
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
        load_action(name)
    gc.collect()
    gc.freeze()
    gc.set_threshold(2000)
