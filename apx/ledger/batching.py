"""Writes made in one turn of the event loop share one transaction, which costs little more than one of them."""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from apx.errors import LedgerError
from apx.ledger import Ledger

T = TypeVar("T")


class _Write(NamedTuple):
    record: Callable[[], Any]
    durable: bool
    done: asyncio.Future[Any] | None


class Batcher:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._writes: list[_Write] = []

    async def write(self, record: Callable[[], T], *, durable: bool) -> T:
        """Run `record` in the next batch, and return its result.

        It may be called again, after a rollback, if another write of its batch fails.
        """
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._add(_Write(record, durable, done))
        return await done

    def write_best_effort(self, record: Callable[[], None]) -> None:
        """Queue a write that is not worth waiting for, retrying or waking the daemon for."""

        def record_quietly() -> None:
            with self._ledger.bookkeeping():
                record()

        self._add(_Write(record_quietly, False, None))

    def _add(self, write: _Write) -> None:
        if not self._writes:
            asyncio.get_running_loop().call_soon(self._flush)
        self._writes.append(write)

    def _flush(self) -> None:
        writes, self._writes = self._writes, []
        self._commit(writes)

    def _commit(self, writes: list[_Write]) -> None:
        try:
            with self._ledger.transaction(durable=any(write.durable for write in writes)):
                results = [write.record() for write in writes]
        except Exception as error:
            # A ledger error fails the whole batch. Any other comes from one write, so each is retried alone.
            is_shared = len(writes) == 1 or isinstance(error, LedgerError)
            for write in writes:
                if not is_shared:
                    self._commit([write])
                elif write.done and not write.done.cancelled():
                    write.done.set_exception(error)
        else:
            for write, result in zip(writes, results, strict=True):
                if write.done and not write.done.cancelled():
                    write.done.set_result(result)
