"""The status of today's budget, read from the ledger."""

from dataclasses import dataclass
from datetime import tzinfo

from apx.ledger import messages
from apx.notices.budget import Hold, Spent, hold, spent_of
from apx.system.clock import DAY, MINUTE, friendly
from apx.system.text import counted
from apx.workspace import Workspace


@dataclass(frozen=True)
class Today:
    used: int
    daily_cap: int | None
    hold: Hold | None
    """What would delay an ordinary notice now."""

    def in_words(self, zone: tzinfo) -> str:
        used = counted(self.used, "message")
        if self.daily_cap:
            used = f"{self.used} of {self.daily_cap} messages"
        if not self.hold:
            return f"{used} today. The next can go at once."
        return f"{used} today. The next waits until {friendly(self.hold.until, zone)} ({self.hold.reason})."


def today(workspace: Workspace, now: float) -> Today:
    """Return how much of today's budget is used, and what would delay the next notice."""
    config = workspace.config
    so_far = spent(workspace, now)
    delay = None
    if config.channels:
        delay = hold(config.budget, so_far, None, now, config.zone)
    return Today(so_far.used, config.budget.daily_cap, delay)


def spent(workspace: Workspace, now: float) -> Spent:
    """Return what has been used of today's budget.

    Messages dated later than now are left out: they were sent before the clock went back, and must not silence apx.
    """
    config = workspace.config
    start = now - max(2 * DAY, config.budget.spacing or 0)
    return spent_of(messages.counted(workspace.ledger, start, now + MINUTE), now, config.zone)
