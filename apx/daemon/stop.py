"""Stopping. The first signal lets runs finish, and a second ends them."""

import asyncio
import logging
import signal
from typing import Any

from apx.runs.runner import Runner
from apx.schedule.durations import format_duration

log = logging.getLogger(__name__)

# A stop must not wait without end for a full disk to take a result.
_WRITE_TIMEOUT = 10.0


class StopSignals:
    """Hears SIGTERM and Ctrl-C. `first` and `second` are done once that many have come."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self.first: asyncio.Future[None] = loop.create_future()
        self.second: asyncio.Future[None] = loop.create_future()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._on_signal)

    def _on_signal(self) -> None:
        if not self.first.done():
            self.first.set_result(None)
        elif not self.second.done():
            self.second.set_result(None)


async def let_runs_finish(runner: Runner, signals: StopSignals) -> None:
    """Say which runs are under way, and wait for them or for a second signal. Each run's own timeout bounds it."""
    if not runner.active:
        log.info("Stopping.")
        return
    runner.writer.give_up_after = _WRITE_TIMEOUT
    log.info("Stopping once these runs have finished. Press Ctrl-C or send SIGTERM again to end them now.")
    for active in runner.active.values():
        run = active.run
        limit = format_duration(run.spec.timeout)
        log.info("Waiting for %s (run %d), whose timeout is %s.", run.routine.address, run.id, limit)
    while runner.active and not signals.second.done():
        awaited: list[asyncio.Future[Any]] = [signals.second, *(active.task for active in runner.active.values())]
        await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
