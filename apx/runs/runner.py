"""The runs that one process owns, and what they share."""

import asyncio
import math
import time
from collections.abc import Callable

from apx.ledger import runs
from apx.ledger.steps import Step
from apx.runs.checkout_watch import stop_foreign_runs
from apx.runs.commit_cache import CommitCache
from apx.runs.context import RunClaim, RunContext, SharedProcesses, run_tag
from apx.runs.credentials import project_credentials
from apx.runs.outcome import CANCELLED
from apx.runs.results import Result
from apx.runs.task import RunTask
from apx.runs.writer import RetryingWriter
from apx.spec.actions import ACTIONS
from apx.spec.routine import Routine
from apx.spec.sources import REMOTE_SOURCES
from apx.system.clock import MINUTE
from apx.system.environment import allowed_environment
from apx.system.secrets import Redactor
from apx.workspace import Workspace


class Runner:
    """Starts, tracks and stops the runs of one process."""

    def __init__(self, workspace: Workspace, owner: str, *, resident: bool = False) -> None:
        self.workspace, self.owner = workspace, owner
        self.processes = SharedProcesses(workspace, resident=resident)
        self.writer = RetryingWriter(workspace, math.inf if resident else MINUTE)
        self.active: dict[int, RunTask] = {}
        self._revisions = CommitCache()
        self._checkout_watch: asyncio.Task[None] | None = None
        self._inherited = allowed_environment()

    def prepare(
        self, claim: RunClaim, redact: Redactor, show: Callable[[Step], None] = lambda step: None
    ) -> RunContext:
        spec = Routine.model_validate_json(claim.routine.spec)
        return RunContext(
            workspace=self.workspace,
            batcher=self.writer.batcher,
            processes=self.processes,
            id=claim.run_id,
            tag=run_tag(self.owner, claim.run_id),
            project=claim.project,
            routine=claim.routine,
            spec=spec,
            config=self.workspace.config,
            redact=redact.with_values(project_credentials(self.workspace, claim.project, spec)),
            origin=claim.origin,
            started=time.time(),
            slot=claim.slot,
            body=claim.body,
            on_step=show,
            inherited_env=self._inherited,
            is_fetching=spec.source in REMOTE_SOURCES,
            take_place=self._take_place,
        )

    def start(self, run: RunContext) -> asyncio.Task[Result]:
        active = RunTask(run, self.writer, self._revisions.lookup(run.project))
        self.active[run.id] = active
        active.task.add_done_callback(lambda task: self.active.pop(run.id))
        if self._checkout_watch is None or self._checkout_watch.done():
            self._checkout_watch = asyncio.create_task(stop_foreign_runs(self.active))
        return active.task

    def acting(self, *, uses_model: bool) -> list[RunTask]:
        """List the runs that count against the limit on agents, or the one on commands."""
        return [
            active
            for active in self.active.values()
            if not active.run.is_fetching and ACTIONS[active.run.spec.action].uses_model == uses_model
        ]

    async def _take_place(self, run: RunContext) -> None:
        uses_model = ACTIONS[run.spec.action].uses_model
        limit = run.config.concurrency.agents if uses_model else run.config.concurrency.commands
        while len(self.acting(uses_model=uses_model)) >= limit:
            others = [active.task for active in self.acting(uses_model=uses_model)]
            await asyncio.wait(others, return_when=asyncio.FIRST_COMPLETED)
        run.is_fetching = False

    def stop_cancelled_runs(self) -> None:
        """Stop the runs that the owner has asked to cancel."""
        if not self.active:
            return
        for run_id in runs.cancel_requests(self.workspace.ledger):
            if run_id in self.active:
                self.active[run_id].stop(CANCELLED)

    async def close(self, reason: str) -> None:
        """Stop the runs that are still going, with this reason."""
        tasks = [active.task for active in self.active.values()]
        if tasks:
            self.writer.give_up_after = 0
            for active in self.active.values():
                active.stop(reason)
            await asyncio.wait(tasks)
        if self._checkout_watch:
            self._checkout_watch.cancel()
        await self.processes.close()
        await self.writer.close()
