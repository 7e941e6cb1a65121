"""Starting what is due, as far as there is room."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from functools import cache, partial

from apx.errors import LedgerError
from apx.ledger import conditions, projects, requests, routines
from apx.reconcile.timetable import plan_slots
from apx.runs.claiming import Candidate, claim_all
from apx.runs.keeping import RETRY_EVERY
from apx.runs.recovery import recover
from apx.runs.results import Result
from apx.runs.runner import Runner
from apx.runs.waking import Waking
from apx.spec.routine import COMMAND_ACTIONS, MODEL_ACTIONS
from apx.system import scripts
from apx.system.clock import HOUR
from apx.system.commands import allow_many_at_once

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self,
        runner: Runner,
        *,
        look_again: Callable[[int], None] = lambda project_key: None,
        on_waking: Callable[[], Awaitable[None]] | None = None,
        horizon: float = math.inf,
    ) -> None:
        """`look_again` asks for a project to be reconciled. `on_waking` comes before any run, at the start and after
        downtime. Slots after `horizon` are left alone.
        """
        self._runner, self._workspace = runner, runner.workspace
        self._look_again, self._on_waking, self._horizon = look_again, on_waking, horizon
        self._waking = Waking(time.time())
        self._awaiting_scripts: dict[int, str] = {}
        self._is_fill_due = False
        self.is_stopped = False
        allow_many_at_once()

    async def step(self) -> float | None:
        now = time.time()
        self._waking.observe(now)
        self._runner.honour_cancels()
        if self._waking.is_waiting_for_network(now):
            return now + RETRY_EVERY
        if self._waking.is_drowsy and self._on_waking:
            await self._on_waking()
            now = time.time()
        self._waking.is_drowsy = False
        try:
            if self._workspace.orphans(self._runner.owner):
                await self._workspace.aside(recover)
            plan_slots(self._workspace, now)
            self._fill_afresh(now)
        except LedgerError as error:
            self._runner.keeper.note_failure(error)
            return now + RETRY_EVERY
        return routines.first_slot_after(self._workspace.ledger, now)

    def _fill_afresh(self, now: float) -> None:
        """Routines that were waiting for a script to be applied get another look."""
        ledger, self._awaiting_scripts = self._workspace.ledger, {}
        self._fill(now)
        texts = {str(key): text for key, text in self._awaiting_scripts.items()}
        if {f"script:{key}": text for key, text in texts.items()} != conditions.starting_with(ledger, "script:"):
            with ledger.transaction():
                conditions.replace(ledger, "script:", texts, now + HOUR)
            for routine in routines.by_keys(ledger, self._awaiting_scripts):
                self._look_again(routine.project_key)

    def _fill(self, now: float) -> None:
        runner = self._runner
        while not (self.is_stopped or runner.keeper.waiting) and (candidates := self._candidates(now)):
            if ready := list(filter(self._has_approved_scripts, candidates)):
                mask = self._workspace.mask()
                claims = claim_all(self._workspace, ready, runner.owner, now, self._waking.awake_since)
                runner.keeper.note_success()
                for claim in claims:
                    runner.start(runner.prepare(claim, mask)).add_done_callback(self._made_room)

    def _candidates(self, now: float) -> list[Candidate]:
        """Requests first, since someone is waiting for them."""
        ledger, limits = self._workspace.ledger, self._workspace.config.concurrency
        project = cache(partial(projects.by_key, ledger))
        asked = [(routines.by_key(ledger, request.routine_key), request) for request in requests.ready(ledger)]
        found = []
        for actions, limit in ((COMMAND_ACTIONS, limits.commands), (MODEL_ACTIONS, limits.agents)):
            room = limit - sum(active.run.spec.action in actions for active in self._runner.active.values())
            if room > 0:
                lane = [
                    Candidate(routine, project(routine.project_key), request)
                    for routine, request in asked
                    if routine.action in actions and routine.key not in self._awaiting_scripts
                ]
                due = routines.due(ledger, min(now, self._horizon), actions, self._awaiting_scripts, room)
                found += [*lane, *(Candidate(routine, project(routine.project_key)) for routine in due)][:room]
        return found

    def _has_approved_scripts(self, candidate: Candidate) -> bool:
        routine = candidate.routine
        changed = not routine.removed and scripts.changed(candidate.project.folder, routine.words, routine.scripts)
        if changed:
            self._awaiting_scripts[routine.key] = f"{routine.address} is waiting to run: {scripts.not_applied(changed)}"
        return not changed

    def _made_room(self, task: asyncio.Task[Result]) -> None:
        if error := task.exception():
            log.error("A run's result could not be recorded: %s", error)
        # Runs that end together make room for one batch, and so for one wait on the disk.
        if not self._is_fill_due:
            self._is_fill_due = True
            asyncio.get_running_loop().call_soon(self._refill)

    def _refill(self) -> None:
        self._is_fill_due, now = False, time.time()
        self._waking.observe(now)
        try:
            if self._waking.is_drowsy:
                self._workspace.nudge()
            else:
                self._fill(now)
        except LedgerError:
            self._workspace.nudge()
