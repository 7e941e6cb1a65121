"""Retrying writes while the ledger cannot be written, so that no run's result is lost."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from apx.errors import LedgerBusyError, LedgerError
from apx.ledger.batching import Batcher
from apx.notices import inbox
from apx.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")

RETRY_INTERVAL = 1.0
# A lock is usually someone's long write. It is reported only if it lasts.
_REPORT_LOCK_AFTER = 60.0


class RetryingWriter:
    """Writes results to the ledger, retrying while it fails, and tells the owner about an outage."""

    def __init__(self, workspace: Workspace, give_up_after: float) -> None:
        self._workspace = workspace
        self.batcher = Batcher(workspace.ledger)
        self._failing_since: float | None = None
        self._alert_task: asyncio.Task[None] | None = None
        self.error: LedgerError | None = None
        self.pending_writes = 0
        """How many results are not yet written. Nothing new starts while there are any."""
        self.give_up_after = give_up_after
        """For how many seconds of ledger errors a write is retried. Only `apx serve` can wait for ever."""

    async def write(self, record: Callable[[], T], *, durable: bool) -> T:
        """Call `record` in a transaction, retrying until that works."""
        return await self.retry(lambda: self.batcher.write(record, durable=durable))

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Await `attempt` again and again, until it raises no ledger error."""
        while True:
            try:
                result = await attempt()
            except LedgerError as error:
                await self._wait_to_retry(error)
            else:
                self.note_success()
                return result

    def note_failure(self, error: LedgerError) -> None:
        """Note a ledger error, and tell the owner once per outage, without using the ledger."""
        self.error = error
        if not self._failing_since:
            self._failing_since = time.monotonic()
        if self._alert_task:
            return
        if isinstance(error, LedgerBusyError) and time.monotonic() - self._failing_since < _REPORT_LOCK_AFTER:
            return
        log.error("%s", error)
        self._alert_task = asyncio.create_task(self.send_directly(f"apx has stopped starting runs. {error}"))

    def note_success(self) -> None:
        """Note that the ledger was written, and tell an owner who was told of an outage that it is over."""
        if self._alert_task:
            with contextlib.suppress(LedgerError), self._workspace.ledger.transaction():
                inbox.record_alert(self._workspace, "apx starts runs again.", time.time())
        self.error = None
        self._failing_since = None
        self._alert_task = None

    async def send_directly(self, text: str) -> None:
        """Send text straight to the default channel, without using the ledger."""
        from apx.notices.sender import send_directly

        channel = self._workspace.config.default_channel
        if channel:
            await send_directly(self._workspace, channel, text)

    async def close(self) -> None:
        if self._alert_task:
            await asyncio.wait([self._alert_task])

    async def _wait_to_retry(self, error: LedgerError) -> None:
        self.note_failure(error)
        if time.monotonic() - (self._failing_since or 0) >= self.give_up_after:
            raise error
        self.pending_writes += 1
        try:
            await asyncio.sleep(RETRY_INTERVAL)
        finally:
            self.pending_writes -= 1
