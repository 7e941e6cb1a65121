"""The status of today's budget, read from the ledger."""

from dataclasses import dataclass
from datetime import tzinfo

from apx.ledger import deliveries
from apx.notices.budget import BudgetUsage, Delay, budget_delay, usage_from
from apx.system.clock import DAY, MINUTE, format_time, next_midnight
from apx.system.text import pluralize
from apx.workspace import Workspace


@dataclass(frozen=True)
class BudgetStatus:
    used: int
    daily_cap: int | None
    delay: Delay | None
    """What would delay an ordinary notice now."""

    def describe(self, zone: tzinfo) -> str:
        used = pluralize(self.used, "message")
        if self.daily_cap:
            used = f"{self.used} of {self.daily_cap} messages"
        if not self.delay:
            return f"{used} today. The next can go at once."
        return f"{used} today. The next waits until {format_time(self.delay.until, zone)} ({self.delay.reason})."


def current_status(workspace: Workspace, now: float) -> BudgetStatus:
    """Return how much of today's budget is used, and what would delay the next notice."""
    config = workspace.config
    so_far = load_usage(workspace, now)
    delay = None
    if config.channels:
        delay = budget_delay(config.budget, so_far, None, now, config.zone)
    return BudgetStatus(so_far.used, config.budget.daily_cap, delay)


def load_usage(workspace: Workspace, now: float) -> BudgetUsage:
    """Return what has been used of today's budget, by messages from before the clock went back too."""
    config = workspace.config
    start = now - max(2 * DAY, config.budget.spacing or 0)
    end = max(next_midnight(now, config.zone), now + MINUTE)
    return usage_from(deliveries.counted_messages(workspace.ledger, start, end), now, config.zone)
