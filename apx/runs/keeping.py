"""Holding on to results while the ledger cannot be written."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from apx.errors import LedgerBusyError, LedgerError
from apx.ledger.batching import Batcher
from apx.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")

RETRY_EVERY = 1.0
# A lock is usually someone's long write. It is trouble only if it lasts.
_LOCKED_FOR = 60.0


class Keeper:
    def __init__(self, workspace: Workspace, patience: float) -> None:
        self._workspace = workspace
        self.batcher = Batcher(workspace.ledger)
        self._since: float | None = None
        self._telling: asyncio.Task[None] | None = None
        self.trouble: LedgerError | None = None
        self.waiting = 0
        """How many results are not yet written. Nothing new starts while there are any."""
        self.patience = patience
        """For how many seconds of trouble a result is kept. Only `apx serve` can wait for ever."""

    async def write(self, record: Callable[[], T], *, durable: bool) -> T:
        """Calls `record` in a transaction, until that works."""
        return await self.persist(lambda: self.batcher.write(record, durable=durable))

    async def persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                result = await attempt()
            except LedgerError as error:
                await self._wait_out(error)
            else:
                self.note_success()
                return result

    def note_failure(self, error: LedgerError) -> None:
        """The owner is told once, without the ledger."""
        self.trouble, self._since = error, self._since or time.monotonic()
        if self._telling or (isinstance(error, LedgerBusyError) and time.monotonic() - self._since < _LOCKED_FOR):
            return
        log.error("%s", error)
        self._telling = asyncio.create_task(self.tell(f"apx has stopped starting runs. {error}"))

    def note_success(self) -> None:
        self.trouble = self._since = self._telling = None

    async def tell(self, text: str) -> None:
        from apx.notices.outbox import tell_directly

        await tell_directly(self._workspace, text)

    async def close(self) -> None:
        if self._telling:
            await asyncio.wait([self._telling])

    async def _wait_out(self, error: LedgerError) -> None:
        self.note_failure(error)
        if time.monotonic() - (self._since or 0) >= self.patience:
            raise error
        self.waiting += 1
        try:
            await asyncio.sleep(RETRY_EVERY)
        finally:
            self.waiting -= 1
