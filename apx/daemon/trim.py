"""Giving freed memory back to the system."""

import ctypes
import time

from apx.system.clock import MINUTE


class HeapTrimmer:
    """glibc keeps what its threads have freed, which is megabytes after a scan or a page. Other systems do not."""

    def __init__(self) -> None:
        self._malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
        self._last_trim = time.monotonic()

    async def step(self) -> None:
        if self._malloc_trim and time.monotonic() - self._last_trim >= MINUTE:
            self._last_trim = time.monotonic()
            self._malloc_trim(0)
