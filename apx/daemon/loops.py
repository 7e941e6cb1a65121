"""The loop that drives each part of the daemon."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from apx.errors import ApxError
from apx.runs.waking import LONGEST_NAP

log = logging.getLogger(__name__)

_RETRY_AFTER_ERROR = 5.0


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

    def ring(self) -> None:
        self._wakeup.set()

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        while True:
            self._wakeup.clear()
            wake_at = await self._try_step()
            delay = LONGEST_NAP
            if wake_at is not None:
                delay = min(max(wake_at - time.time(), 0), LONGEST_NAP)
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
