"""Noticing that the machine has slept or has just started, and waiting for its network."""

import asyncio
import logging
import time

from apx.ledger import Ledger, settings
from apx.system.clock import MINUTE
from apx.system.network import has_route

# Monotonic timers stop while a laptop sleeps, so `apx serve` wakes this often to read the wall clock.
MAX_SLEEP = 20.0
_DOWNTIME_GAP = 2.5 * MAX_SLEEP
_NETWORK_TIMEOUT = 2 * MINUTE
_HAD_ROUTE = "had_route"

log = logging.getLogger(__name__)


class SleepDetector:
    """Detects a start, a sleep or a jump of the clock, and then waits for a route if the machine had one before."""

    def __init__(self, ledger: Ledger, now: float) -> None:
        self._ledger = ledger
        self.awake_since = self._last_seen = self._route_checked = now
        self._had_route = has_route()
        self._recorded_route = bool(settings.get(ledger, _HAD_ROUTE))
        self._awaiting_route = self._recorded_route and not self._had_route
        if self._awaiting_route:
            log.info("There is no network yet. Runs wait up to two minutes for it.")
        self.just_woke = True
        """This is set at the start and on waking. The scheduler clears it once it is ready to start runs."""

    def observe(self, now: float) -> None:
        if abs(now - self._last_seen) > _DOWNTIME_GAP:
            self.awake_since = now
            self.just_woke = True
            # A machine that had no network before it slept is not waiting for one.
            self._awaiting_route = self._awaiting_route or self._had_route
        elif now - self._route_checked > _DOWNTIME_GAP and not self._awaiting_route:
            self._had_route = has_route()
            self._route_checked = now
        self._last_seen = now

    def is_waiting_for_network(self, now: float) -> bool:
        if self._awaiting_route:
            self._had_route = has_route()
            self._awaiting_route = not self._had_route and now - self.awake_since <= _NETWORK_TIMEOUT
        return self._awaiting_route

    def record(self) -> None:
        """Note in the ledger whether there is a route, for the next start."""
        if self._had_route != self._recorded_route:
            settings.put(self._ledger, _HAD_ROUTE, "yes" if self._had_route else "")
            self._recorded_route = self._had_route


async def wait_for_network(ledger: Ledger) -> None:
    """Wait for a route as `apx serve` does at its start."""
    detector = SleepDetector(ledger, time.time())
    while detector.is_waiting_for_network(time.time()):
        await asyncio.sleep(0.5)
    detector.record()
