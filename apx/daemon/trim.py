"""Giving freed memory back. glibc keeps it, which is megabytes after a scan. Other C libraries lack these calls."""

import ctypes
import time

from apx.ledger import Ledger
from apx.system.clock import MINUTE

_M_ARENA_MAX = -8
_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "gnu_get_libc_version")


def use_one_heap() -> None:
    """Keep later threads from getting a heap each, whose end cannot be trimmed. Under the GIL, they gain nothing."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


class HeapTrimmer:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._last_trim = time.monotonic()

    async def step(self) -> None:
        if _IS_GLIBC and time.monotonic() - self._last_trim >= MINUTE:
            self._last_trim = time.monotonic()
            self._ledger.release_cache()
            _LIBC.malloc_trim(0)
