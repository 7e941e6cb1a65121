"""The scheduler: it starts due slots and waiting requests, within the concurrency limits."""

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
        request_rescan: Callable[[int], None] = lambda project_key: None,
        on_wake: Callable[[], Awaitable[None]] | None = None,
        until: float = math.inf,
    ) -> None:
        """Set up a scheduler that starts its runs on `runner`.

        `request_rescan` asks for a project to be reconciled. `on_wake` is awaited before any run, at the start and
        after downtime. Slots after `until` are left alone.
        """
        self._runner, self._workspace = runner, runner.workspace
        self._request_rescan = request_rescan
        self._on_wake = on_wake
        self._until = until
        self._sleep_detector = Waking(time.time())
        self._awaiting_scripts: dict[int, str] = {}
        self._is_refill_scheduled = False
        self.is_stopped = False
        allow_many_at_once()

    async def step(self) -> float | None:
        """Start what is due, and return when to be called next."""
        now = time.time()
        self._sleep_detector.observe(now)
        self._runner.honour_cancels()
        if self._sleep_detector.is_waiting_for_network(now):
            return now + RETRY_EVERY
        if self._sleep_detector.is_drowsy and self._on_wake:
            await self._on_wake()
            now = time.time()
        self._sleep_detector.is_drowsy = False
        try:
            if self._workspace.orphans(self._runner.owner):
                await self._workspace.aside(recover)
            plan_slots(self._workspace, now)
            self._recheck_and_start(now)
        except LedgerError as error:
            self._runner.keeper.note_failure(error)
            return now + RETRY_EVERY
        return routines.first_slot_after(self._workspace.ledger, now)

    def _recheck_and_start(self, now: float) -> None:
        """Start what is due, checking again the routines that were waiting for a script to be applied."""
        ledger = self._workspace.ledger
        self._awaiting_scripts = {}
        self._start_due(now)
        texts = {str(key): text for key, text in self._awaiting_scripts.items()}
        wanted = {f"script:{key}": text for key, text in texts.items()}
        if wanted != conditions.starting_with(ledger, "script:"):
            with ledger.transaction():
                conditions.replace(ledger, "script:", texts, now + HOUR)
            for routine in routines.by_keys(ledger, self._awaiting_scripts):
                self._request_rescan(routine.project_key)

    def _start_due(self, now: float) -> None:
        runner = self._runner
        while not self.is_stopped and not runner.keeper.waiting:
            candidates = self._candidates(now)
            if not candidates:
                return
            ready = [candidate for candidate in candidates if self._has_approved_scripts(candidate)]
            if not ready:
                continue
            mask = self._workspace.mask()
            claims = claim_all(self._workspace, ready, runner.owner, now, self._sleep_detector.awake_since)
            runner.keeper.note_success()
            for claim in claims:
                task = runner.start(runner.prepare(claim, mask))
                task.add_done_callback(self._on_run_done)

    def _candidates(self, now: float) -> list[Candidate]:
        """List what could start now. Requests come first, since someone is waiting for them."""
        ledger, limits = self._workspace.ledger, self._workspace.config.concurrency
        project = cache(partial(projects.by_key, ledger))
        requested = [(routines.by_key(ledger, request.routine_key), request) for request in requests.ready(ledger)]
        found = []
        for actions, limit in ((COMMAND_ACTIONS, limits.commands), (MODEL_ACTIONS, limits.agents)):
            running = sum(active.run.spec.action in actions for active in self._runner.active.values())
            capacity = limit - running
            if capacity <= 0:
                continue
            queue = [
                Candidate(routine, project(routine.project_key), request)
                for routine, request in requested
                if routine.action in actions and routine.key not in self._awaiting_scripts
            ]
            due = routines.due(ledger, min(now, self._until), actions, self._awaiting_scripts, capacity)
            queue += [Candidate(routine, project(routine.project_key)) for routine in due]
            found += queue[:capacity]
        return found

    def _has_approved_scripts(self, candidate: Candidate) -> bool:
        routine = candidate.routine
        if routine.removed:
            return True
        changed = scripts.changed(candidate.project.folder, routine.words, routine.scripts)
        if changed:
            self._awaiting_scripts[routine.key] = f"{routine.address} is waiting to run: {scripts.not_applied(changed)}"
        return not changed

    def _on_run_done(self, task: asyncio.Task[Result]) -> None:
        error = task.exception()
        if error:
            log.error("A run's result could not be recorded: %s", error)
        # Runs that end together share one refill, so their successors are claimed with one write to the disk.
        if not self._is_refill_scheduled:
            self._is_refill_scheduled = True
            asyncio.get_running_loop().call_soon(self._refill)

    def _refill(self) -> None:
        self._is_refill_scheduled = False
        now = time.time()
        self._sleep_detector.observe(now)
        try:
            if self._sleep_detector.is_drowsy:
                self._workspace.nudge()
            else:
                self._start_due(now)
        except LedgerError:
            self._workspace.nudge()
