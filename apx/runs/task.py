"""The task that takes one run through its stages, can stop it, and makes sure that its end is recorded."""

import asyncio
import logging
import time
import traceback
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, TypeVar

from apx.errors import LedgerError
from apx.ledger import runs
from apx.ledger.runs import ANSWER_ORIGINS, Outcome
from apx.runs import answers, pipeline
from apx.runs.commit_cache import Revision
from apx.runs.context import RunContext
from apx.runs.input_problems import record_complaint, record_fate_of_input
from apx.runs.outcome import CANCELLED, record_action, record_end
from apx.runs.results import PreResult, Result, failed
from apx.runs.rewrites import record_rewrites
from apx.runs.writer import RetryingWriter
from apx.spec.actions import ACTIONS
from apx.system.orphans import kill_tagged
from apx.system.text import replace_surrogates
from apx.system.threads import in_thread

log = logging.getLogger(__name__)
T = TypeVar("T")


class RunTask:
    """One run in progress, as an asyncio task."""

    def __init__(self, run: RunContext, writer: RetryingWriter, revision: asyncio.Task[Revision] | None) -> None:
        self.run = run
        self._writer = writer
        self._revision = revision
        self._stage: asyncio.Task[Any] | None = None
        self._stop_reason: str | None = None
        self._pre = PreResult()
        self._acted = False
        self._unwritten: Result | None = None
        """The action's result, until the ledger has it."""
        self.task = asyncio.create_task(self._run())

    def stop(self, reason: str) -> None:
        """Cancel the stage that is under way. Writing the result is never cancelled."""
        if not self._stop_reason:
            self._stop_reason = reason
            if self._stage:
                self._stage.cancel()

    async def _run(self) -> Result:
        try:
            if self.run.origin in ANSWER_ORIGINS:
                result = await self._run_answer()
            else:
                result = await self._run_stages()
            try:
                await self._kill_processes_if_stopped()
            except Exception as error:
                result = failed(self._report_crash(error))
            result = self._redacted(result)
            await self._record_end(result)
        except LedgerError:
            if self._unwritten and self._unwritten.outcome is Outcome.NOTIFIED:
                await self._writer.send_directly(self._unwritten.output)
            raise
        if result.error:
            log.info("%s: %s: %s", self.run.routine.address, result.outcome, result.error)
        else:
            log.debug("%s: %s", self.run.routine.address, result.outcome)
        return result

    async def _run_stages(self) -> Result:
        run = self.run
        result = None
        before_post = await self._run_stage(pipeline.run_until_post(run))
        if before_post:
            self._pre, result, self._acted = before_post
            result = self._redacted(result)
            # With `call: never`, `pre` is the work. Behind a closed gate, `post` may be.
            if not result.error or run.spec.call == "never":
                run.may_have_effects = True
            if self._acted:
                self._unwritten = result
        if result and run.spec.post:
            await self._record_action()
            after_post = await self._run_stage(pipeline.run_post(run, self._pre, result))
            result = after_post or self._stopped_result(result.output)
        if result and not result.error and run.spec.files:
            await self._run_stage(record_rewrites(run, self._pre))
        if result and not result.error and self._pre.problem:
            result = failed(self._pre.problem, result.output)
            # It is the source that fails, so a run that only reads it well is a recovery.
            self._acted = False
        return result or self._stopped_result("")

    async def _run_answer(self) -> Result:
        result = await self._run_stage(answers.perform(self.run))
        return result or self._stopped_result("")

    async def _run_stage(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Run one stage. Return None if it is cancelled or raises, with the reason noted."""
        self._stage = task = asyncio.create_task(work)
        if self._stop_reason:
            task.cancel()
        try:
            return await task
        except asyncio.CancelledError:
            self._stop_reason = self._stop_reason or CANCELLED
        except Exception as error:
            self._stop_reason = self._report_crash(error)
        return None

    def _redacted(self, result: Result) -> Result:
        """Redact secrets, and replace the lone surrogates that JSON can carry and SQLite cannot."""

        def clean(text: str) -> str:
            return replace_surrogates(self.run.redact(text))

        return replace(result, output=clean(result.output), error=result.error and clean(result.error))

    def _stopped_result(self, output: str) -> Result:
        if self._stop_reason in (None, CANCELLED):
            return Result(Outcome.CANCELLED, output, CANCELLED)
        return failed(str(self._stop_reason), output)

    def _report_crash(self, error: Exception) -> str:
        """Log an unexpected error and word it as the run's failure.

        Whatever breaks, the run must end: one left running would block its routine.
        """
        trace = "".join(traceback.format_exception(error)).rstrip()
        log.error("%s broke\n%s", self.run.routine.address, self.run.redact(trace))
        if isinstance(error, OSError):
            return str(error)
        return f"This is a bug in apx: {error!r}"

    async def _kill_processes_if_stopped(self) -> None:
        if self._stop_reason:
            await in_thread(lambda: kill_tagged({self.run.tag}))

    async def _record_action(self) -> None:
        """Record the action's result before `post`, which may be slow, so that a crash during it loses no notice."""
        action = self._unwritten
        if action:
            await self._writer.write(lambda: record_action(self.run, self._pre, action, time.time()), durable=True)
            self._unwritten = None

    async def _record_end(self, result: Result) -> None:
        run, workspace = self.run, self.run.workspace
        revision = None
        if self._revision:
            revision = await self._revision

        @workspace.ledger.bookkeeping()
        def record() -> bool:
            now = time.time()
            if self._unwritten:
                record_action(run, self._pre, self._unwritten, now)
            if revision and revision != (run.project.revision, False):
                runs.record_revision(workspace.ledger, run.id, *revision)
            has_complained = record_complaint(run, self._pre, now)
            was_cut = record_fate_of_input(run, self._pre, result, acted=self._acted, now=now)
            has_news = record_end(
                workspace, run.id, run.routine, run.spec, result, acted=self._acted, started=run.started, now=now
            )
            return has_complained or was_cut or has_news

        has_alerts = await self._writer.write(record, durable=result.outcome in (Outcome.NOTIFIED, Outcome.FAILED))
        # The end of a plain command leaves the daemon nothing to do, and a burst of them must not keep it stepping.
        if has_alerts or ACTIONS[run.spec.action].notifies:
            workspace.wake_daemon()
