"""Starting what is due, as far as there is room."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from functools import cache, partial

from apx.errors import LedgerError
from apx.ledger import clones, next_slots, projects, requests, routines
from apx.runs.recovery import recover
from apx.runs.results import Result
from apx.runs.runner import Runner
from apx.runs.writer import RETRY_INTERVAL
from apx.scheduler.claims import Candidate, claim_all
from apx.scheduler.sleep import SleepDetector
from apx.scheduler.waiting import Waiting
from apx.spec.actions import ACTIONS, COMMAND_ACTIONS, MODEL_ACTIONS
from apx.system.process import raise_open_file_limit
from apx.timetable.slots import plan_slots

log = logging.getLogger(__name__)

# Runs of feeds and pages have a limit of their own until their gate opens, so that they hold up no other slot.
MAX_FETCHING = 32


class Scheduler:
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
        self._sleep_detector = SleepDetector(self._workspace.ledger, time.time())
        self._waiting = Waiting(self._workspace)
        self._is_refill_scheduled = False
        self.is_stopped = False
        raise_open_file_limit()

    async def step(self) -> float | None:
        """Start what is due, and return when to be called next."""
        now = time.time()
        self._sleep_detector.observe(now)
        self._runner.stop_cancelled_runs()
        if self._sleep_detector.is_waiting_for_network(now):
            return now + RETRY_INTERVAL
        if self._sleep_detector.just_woke and self._on_wake:
            await self._on_wake()
            now = time.time()
        self._sleep_detector.just_woke = False
        try:
            if self._workspace.orphans(self._runner.owner):
                await self._workspace.in_thread(recover)
            self._sleep_detector.record()
            plan_slots(self._workspace, now)
            self._recheck_and_start(now)
        except LedgerError as error:
            self._runner.writer.note_failure(error)
            return now + RETRY_INTERVAL
        return next_slots.first_slot_after(self._workspace.ledger, now)

    def _recheck_and_start(self, now: float) -> None:
        """Start what is due, checking again the routines that were waiting for the owner."""
        self._waiting = Waiting(self._workspace)
        self._start_due(now)
        for project_key in self._waiting.record(now):
            self._request_rescan(project_key)

    def _start_due(self, now: float) -> None:
        runner = self._runner
        while not self.is_stopped and not runner.writer.pending_writes:
            candidates = self._candidates(now)
            if not candidates:
                return
            ready = self._waiting.startable(candidates)
            if not ready:
                continue
            redact = self._workspace.redactor()
            claims = claim_all(self._workspace, ready, runner.owner, now, self._sleep_detector.awake_since)
            runner.writer.note_success()
            for claim in claims:
                task = runner.start(runner.prepare(claim, redact))
                task.add_done_callback(self._on_run_done)

    def _candidates(self, now: float) -> list[Candidate]:
        """List what could start now. Requests come first, since someone is waiting for them."""
        ledger, limits = self._workspace.ledger, self._workspace.config.concurrency
        project = cache(partial(projects.by_key, ledger))
        requested = [(routines.by_key(ledger, request.routine_key), request) for request in requests.ready(ledger)]
        active = [task.run for task in self._runner.active.values()]
        found = []
        for actions, limit in ((COMMAND_ACTIONS, limits.commands), (MODEL_ACTIONS, limits.agents)):
            capacity = limit - sum(run.spec.action in actions for run in active if not run.is_fetching)
            if capacity <= 0:
                continue
            queue = [
                Candidate(routine, project(routine.project_key), request)
                for routine, request in requested
                if routine.action in actions and routine.key not in self._waiting.routine_keys
            ]
            due = next_slots.due(ledger, min(now, self._until), actions, self._waiting.routine_keys, capacity)
            queue += [Candidate(routine, project(routine.project_key)) for routine in due]
            found += queue[:capacity]
        capacity = MAX_FETCHING - sum(run.is_fetching for run in active)
        if capacity > 0:
            moment = min(now, self._until)
            due = next_slots.due(ledger, moment, ACTIONS, self._waiting.routine_keys, capacity, remote=True)
            found += [Candidate(routine, project(routine.project_key)) for routine in due]
        return found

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
            if self._sleep_detector.just_woke:
                self._workspace.wake_daemon()
            else:
                self._start_due(now)
            if clones.pending(self._workspace.ledger):
                # A working folder may have been waiting for this run to end.
                self._workspace.wake_daemon()
        except LedgerError:
            self._workspace.wake_daemon()
