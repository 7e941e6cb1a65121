"""The runs that one process owns, and what they share."""

import asyncio
import math
import time
from collections.abc import Callable

from apx.ledger import runs
from apx.ledger.steps import Step
from apx.runs.active import Active
from apx.runs.claiming import Claim
from apx.runs.context import Run, mark_of
from apx.runs.finishing import CANCELLED
from apx.runs.hosts import Hosts
from apx.runs.keeping import Keeper
from apx.runs.results import Result
from apx.runs.revisions import Revisions
from apx.spec.routine import Routine
from apx.system.clock import MINUTE
from apx.system.environment import allowed_environment
from apx.system.secrets import Mask
from apx.workspace import Workspace


class Runner:
    """Starts, tracks and stops the runs of one process."""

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
        active = Active(run, self.keeper, self._revisions.of(run.project))
        self.active[run.id] = active
        active.task.add_done_callback(lambda task: self.active.pop(run.id))
        return active.task

    def honour_cancels(self) -> None:
        """Stop the runs that the owner has asked to cancel."""
        if not self.active:
            return
        for run_id in runs.to_cancel(self.workspace.ledger):
            if run_id in self.active:
                self.active[run_id].stop(CANCELLED)

    async def close(self, reason: str, grace: float = 0) -> None:
        """Give runs `grace` seconds to finish, then stop the rest with this reason."""
        tasks = [active.task for active in self.active.values()]
        if tasks:
            await asyncio.wait(tasks, timeout=grace)
            self.keeper.patience = 0
            for active in self.active.values():
                active.stop(reason)
            await asyncio.wait(tasks)
        await self.hosts.close()
        await self.keeper.close()
