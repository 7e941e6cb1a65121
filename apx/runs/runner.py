"""Taking claimed runs to their end, side by side."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, TypeVar

from apx.errors import LedgerError
from apx.ledger import runs
from apx.ledger.runs import Outcome
from apx.ledger.steps import Step
from apx.runs import pipeline
from apx.runs.claiming import Claim
from apx.runs.context import Run, mark_of
from apx.runs.finishing import CANCELLED, record_action, record_end
from apx.runs.hosts import Hosts
from apx.runs.keeping import Keeper
from apx.runs.results import Pre, Result, failed
from apx.runs.revisions import Revisions
from apx.spec.routine import Routine
from apx.system.clock import MINUTE
from apx.system.environment import allowed_environment
from apx.system.leftovers import end_marked
from apx.system.secrets import Mask
from apx.system.threads import in_thread
from apx.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass
class Active:
    run: Run
    task: asyncio.Task[Result] = field(init=False)
    work: asyncio.Task[Any] | None = None
    """The stage that cancelling ends. Writing the result is never one."""
    stopped: str | None = None

    def stop(self, reason: str) -> None:
        if not self.stopped:
            self.stopped = reason
            if self.work:
                self.work.cancel()

    async def stage(self, work: Coroutine[Any, Any, T]) -> T | None:
        """None if the run was stopped, or broke."""
        self.work = task = asyncio.create_task(work)
        if self.stopped:
            task.cancel()
        await asyncio.wait([task])
        if not task.cancelled() and (error := task.exception()):
            log.error("%s: this is a bug in apx", self.run.routine.address, exc_info=error)
            self.stopped = self.run.mask(
                str(error) if isinstance(error, OSError) else f"This is a bug in apx: {error!r}"
            )
            return None
        return None if task.cancelled() else task.result()


class Runner:
    def __init__(self, workspace: Workspace, owner: str, *, resident: bool = False) -> None:
        self.workspace, self.owner = workspace, owner
        self.hosts = Hosts(workspace, resident=resident)
        self.keeper = Keeper(workspace, math.inf if resident else MINUTE)
        self.active: dict[int, Active] = {}
        self._revisions = Revisions()
        self._inherited = allowed_environment()

    def prepare(self, claim: Claim, mask: Mask, show: Callable[[Step], None] = lambda step: None) -> Run:
        return Run(
            workspace=self.workspace,
            batcher=self.keeper.batcher,
            hosts=self.hosts,
            id=claim.run_id,
            mark=mark_of(self.owner, claim.run_id),
            project=claim.project,
            routine=claim.routine,
            spec=Routine.model_validate_json(claim.routine.spec),
            config=self.workspace.config,
            mask=mask,
            origin=claim.origin,
            started=time.time(),
            slot=claim.slot,
            body=claim.body,
            show=show,
            inherited=self._inherited,
        )

    def start(self, run: Run) -> asyncio.Task[Result]:
        self.active[run.id] = active = Active(run)
        active.task = asyncio.create_task(self._see_through(active))
        active.task.add_done_callback(lambda task: self.active.pop(run.id))
        return active.task

    def honour_cancels(self) -> None:
        for run_id in runs.to_cancel(self.workspace.ledger) if self.active else ():
            if run_id in self.active:
                self.active[run_id].stop(CANCELLED)

    async def close(self, reason: str, grace: float = 0) -> None:
        """Runs get `grace` seconds to finish, and are then stopped for this reason."""
        if tasks := [active.task for active in self.active.values()]:
            await asyncio.wait(tasks, timeout=grace)
            self.keeper.patience = 0
            for active in self.active.values():
                active.stop(reason)
            await asyncio.wait(tasks)
        await self.hosts.close()
        await self.keeper.close()

    async def _see_through(self, active: Active) -> Result:
        run = active.run
        revision = self._revisions.of(run.project)
        done = await active.stage(pipeline.until_post(run))
        pre, result, acted = done or (Pre(), failed(active.stopped or CANCELLED), False)
        unwritten = result if acted else None
        try:
            if done and run.spec.post:
                if acted:
                    await self.keeper.write(lambda: record_action(run, pre, result, time.time()), durable=True)
                    unwritten = None
                    self.workspace.nudge()
                after_post = await active.stage(pipeline.run_post(run, pre, result))
                result = after_post or failed(active.stopped or CANCELLED, result.output)
            await self._clean_up(active)
            await self._record(run, pre, unwritten, result, acted, await revision if revision else None)
        except LedgerError:
            if unwritten and unwritten.outcome is Outcome.NOTIFIED:
                await self.keeper.tell(unwritten.output)
            raise
        log.info("%s: %s%s", run.routine.address, result.outcome, f": {result.error}" if result.error else "")
        return result

    async def _clean_up(self, active: Active) -> None:
        run = active.run
        if active.stopped:
            await in_thread(lambda: end_marked({run.mark}))
        if run.is_guarded:
            from apx.reconcile import guard

            await self.keeper.persist(lambda: self.workspace.aside(lambda workspace: guard.end(workspace, run.id)))

    async def _record(
        self,
        run: Run,
        pre: Pre,
        action: Result | None,
        result: Result,
        acted: bool,
        revision: tuple[str | None, bool] | None,
    ) -> None:
        def record() -> bool:
            now = time.time()
            if action:
                record_action(run, pre, action, now)
            if revision and revision != (run.project.revision, False):
                runs.record_revision(self.workspace.ledger, run.id, *revision)
            return record_end(
                self.workspace, run.id, run.routine, run.spec, result, acted=acted, started=run.started, now=now
            )

        alerted = await self.keeper.write(record, durable=result.outcome in (Outcome.NOTIFIED, Outcome.FAILED))
        if alerted or run.spec.action != "shell":
            self.workspace.nudge()
