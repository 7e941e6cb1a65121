"""The one way that a part of the daemon waits: until a moment of its choosing, or a nudge."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from apx.errors import ApxError
from apx.runs.waking import LONGEST_NAP

log = logging.getLogger(__name__)

_AFTER_TROUBLE = 5.0


class Loop:
    def __init__(self, step: Callable[[], Awaitable[float | None]]) -> None:
        """`step` does what is due, and gives the moment at which it next wants to be called."""
        self._step = step
        self._bell = asyncio.Event()
        self._trouble: str | None = None
        self._task = asyncio.create_task(self._run())

    @property
    def is_healthy(self) -> bool:
        return self._trouble is None

    def ring(self) -> None:
        self._bell.set()

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        while True:
            self._bell.clear()
            wake_at = await self._try_step()
            nap = LONGEST_NAP if wake_at is None else min(max(wake_at - time.time(), 0), LONGEST_NAP)
            # The kernel may stretch a sleep by a thousandth of its length, so a long one ends early for a short one.
            alarm = asyncio.get_running_loop().call_later(nap - 0.1 if nap > 0.5 else nap, self._bell.set)
            await self._bell.wait()
            alarm.cancel()

    async def _try_step(self) -> float | None:
        try:
            wake_at = await self._step()
        except Exception as error:
            if str(error) != self._trouble:
                log.error("%s", error, exc_info=not isinstance(error, ApxError | OSError))
            self._trouble = str(error)
            return time.time() + _AFTER_TROUBLE
        self._trouble = None
        return wake_at
