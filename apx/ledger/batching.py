"""Writes made in one turn of the event loop share one transaction, which costs little more than one of them."""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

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
        """If any write of the batch fails, none is made, and each raises that error."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._add(_Write(record, durable, done))
        return await done

    def try_to_write(self, record: Callable[[], None]) -> None:
        """For what is not worth waiting for, or trying again."""
        self._add(_Write(record, False, None))

    def _add(self, write: _Write) -> None:
        if not self._writes:
            asyncio.get_running_loop().call_soon(self._commit)
        self._writes.append(write)

    def _commit(self) -> None:
        writes, self._writes = self._writes, []
        try:
            with self._ledger.transaction(durable=any(write.durable for write in writes)):
                results = [write.record() for write in writes]
        except Exception as error:
            for write in writes:
                if write.done and not write.done.cancelled():
                    write.done.set_exception(error)
        else:
            for write, result in zip(writes, results, strict=True):
                if write.done and not write.done.cancelled():
                    write.done.set_result(result)
