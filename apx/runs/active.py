"""A run under way: taking it through its stages, stopping it, and seeing that its end is recorded."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from apx.errors import LedgerError
from apx.ledger import runs
from apx.ledger.runs import Outcome
from apx.runs import pipeline
from apx.runs.context import Run
from apx.runs.finishing import CANCELLED, record_action, record_end
from apx.runs.keeping import Keeper
from apx.runs.results import Pre, Result, failed
from apx.runs.revisions import Revision
from apx.system.leftovers import end_marked
from apx.system.threads import in_thread

log = logging.getLogger(__name__)
T = TypeVar("T")


class Active:
    def __init__(self, run: Run, keeper: Keeper, revision: asyncio.Task[Revision] | None) -> None:
        self.run, self._keeper, self._revision = run, keeper, revision
        self._stage: asyncio.Task[Any] | None = None
        self._stopped: str | None = None
        self._pre, self._acted = Pre(), False
        self._unwritten: Result | None = None
        """The action's result, until the ledger has it."""
        self.task = asyncio.create_task(self._see_through())

    def stop(self, reason: str) -> None:
        """It ends the stage that is under way. Writing the result is never one."""
        if not self._stopped:
            self._stopped = reason
            if self._stage:
                self._stage.cancel()

    async def _see_through(self) -> Result:
        try:
            result = await self._carry_out()
            await self._record_end(result)
        except LedgerError:
            if self._unwritten and self._unwritten.outcome is Outcome.NOTIFIED:
                await self._keeper.tell(self._unwritten.output)
            raise
        log.info("%s: %s%s", self.run.routine.address, result.outcome, f": {result.error}" if result.error else "")
        return result

    async def _carry_out(self) -> Result:
        run, result = self.run, None
        if done := await self._unless_stopped(pipeline.until_post(run)):
            self._pre, result, self._acted = done
            self._unwritten = result if self._acted else None
        if result and run.spec.post:
            await self._record_action()
            result = await self._unless_stopped(pipeline.run_post(run, self._pre, result)) or self._failure(
                result.output
            )
        try:
            await self._clean_up()
        except LedgerError:
            raise
        except Exception as error:
            return failed(self._explained(error))
        return result or self._failure("")

    async def _unless_stopped(self, work: Coroutine[Any, Any, T]) -> T | None:
        self._stage = task = asyncio.create_task(work)
        if self._stopped:
            task.cancel()
        try:
            return await task
        except asyncio.CancelledError:
            self._stopped = self._stopped or CANCELLED
        except Exception as error:
            self._stopped = self._explained(error)
        return None

    def _failure(self, output: str) -> Result:
        return failed(self._stopped or CANCELLED, output)

    def _explained(self, error: Exception) -> str:
        """Whatever breaks, the run must end: one left running would block its routine."""
        log.error("%s broke", self.run.routine.address, exc_info=error)
        return self.run.mask(str(error) if isinstance(error, OSError) else f"This is a bug in apx: {error!r}")

    async def _clean_up(self) -> None:
        run = self.run
        if self._stopped:
            await in_thread(lambda: end_marked({run.mark}))
        if run.is_guarded:
            from apx.reconcile import guard

            await self._keeper.persist(lambda: run.workspace.aside(lambda workspace: guard.end(workspace, run.id)))

    async def _record_action(self) -> None:
        """Before `post`, which may be slow, so that a crash during it loses no notice."""
        if action := self._unwritten:
            await self._keeper.write(lambda: record_action(self.run, self._pre, action, time.time()), durable=True)
            self._unwritten = None
            self.run.workspace.nudge()

    async def _record_end(self, result: Result) -> None:
        run, workspace = self.run, self.run.workspace
        revision = await self._revision if self._revision else None

        def record() -> bool:
            now = time.time()
            if self._unwritten:
                record_action(run, self._pre, self._unwritten, now)
            if revision and revision != (run.project.revision, False):
                runs.record_revision(workspace.ledger, run.id, *revision)
            return record_end(
                workspace, run.id, run.routine, run.spec, result, acted=self._acted, started=run.started, now=now
            )

        alerted = await self._keeper.write(record, durable=result.outcome in (Outcome.NOTIFIED, Outcome.FAILED))
        if alerted or run.spec.action != "shell":
            workspace.nudge()
