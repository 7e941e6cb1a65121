"""Noticing that the machine has slept, or that its clock has jumped."""

from apx.system.clock import MINUTE
from apx.system.network import has_route

# Monotonic timers stop while a laptop sleeps, so `apx serve` wakes this often to read the wall clock.
LONGEST_NAP = 20.0
_DOWNTIME_GAP = 2.5 * LONGEST_NAP
_NETWORK_TIMEOUT = 2 * MINUTE


class Waking:
    """Detects that the machine has slept or its clock has jumped, and then waits for the network to return."""

    def __init__(self, now: float) -> None:
        self.awake_since = self._last_seen = self._route_checked = now
        self._had_route = has_route()
        self._awaiting_route = False
        self.is_drowsy = True
        """This is set at the start and on waking. The scheduler clears it once it is ready to start runs."""

    def observe(self, now: float) -> None:
        if abs(now - self._last_seen) > _DOWNTIME_GAP:
            self.awake_since = now
            self.is_drowsy = True
            # A machine that had no network before it slept is not waiting for one.
            self._awaiting_route = self._had_route
        elif now - self._route_checked > _DOWNTIME_GAP and not self._awaiting_route:
            self._had_route = has_route()
            self._route_checked = now
        self._last_seen = now

    def is_waiting_for_network(self, now: float) -> bool:
        if self._awaiting_route and (now - self.awake_since > _NETWORK_TIMEOUT or has_route()):
            self._awaiting_route = False
        return self._awaiting_route
