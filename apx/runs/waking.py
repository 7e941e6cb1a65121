"""Noticing that the machine has slept, or that its clock has jumped."""

from apx.system.clock import MINUTE
from apx.system.network import has_route

# Monotonic timers stop while a laptop sleeps, so `apx serve` wakes this often to read the wall clock.
LONGEST_NAP = 20.0
_DOWNTIME = 2.5 * LONGEST_NAP
_NETWORK_WAIT = 2 * MINUTE


class Waking:
    def __init__(self, now: float) -> None:
        self.awake_since = self._last_seen = self._route_seen = now
        self._had_route = has_route()
        self._wants_route = False
        self.is_drowsy = True
        """Set at the start and on waking, for whoever must get ready first to clear."""

    def observe(self, now: float) -> None:
        if abs(now - self._last_seen) > _DOWNTIME:
            # A machine that had no network before it slept is not waiting for one.
            self.awake_since, self._wants_route, self.is_drowsy = now, self._had_route, True
        elif now - self._route_seen > _DOWNTIME and not self._wants_route:
            self._had_route, self._route_seen = has_route(), now
        self._last_seen = now

    def is_waiting_for_network(self, now: float) -> bool:
        if self._wants_route and (now - self.awake_since > _NETWORK_WAIT or has_route()):
            self._wants_route = False
        return self._wants_route
