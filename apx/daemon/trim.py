"""Giving freed memory back to the system."""

import ctypes
import time

from apx.system.clock import MINUTE

_M_ARENA_MAX = -8


class HeapTrimmer:
    """glibc keeps what its threads have freed, which is megabytes after a scan or a page. Other systems do not."""

    def __init__(self) -> None:
        """Make it before any thread starts."""
        libc = ctypes.CDLL(None)
        self._malloc_trim = getattr(libc, "malloc_trim", None)
        if self._malloc_trim:
            # Threads would each get a heap, whose end cannot be trimmed. Under the GIL, they gain nothing from that.
            libc.mallopt(_M_ARENA_MAX, 1)
        self._last_trim = time.monotonic()

    async def step(self) -> None:
        if self._malloc_trim and time.monotonic() - self._last_trim >= MINUTE:
            self._last_trim = time.monotonic()
            self._malloc_trim(0)
