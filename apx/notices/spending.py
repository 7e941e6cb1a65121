"""Today's budget, as the ledger has it."""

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
    """What would hold an ordinary notice now."""

    def in_words(self, zone: tzinfo) -> str:
        used = f"{self.used} of {self.daily_cap} messages" if self.daily_cap else counted(self.used, "message")
        if not self.hold:
            return f"{used} today. The next can go at once."
        return f"{used} today. The next waits until {friendly(self.hold.until, zone)} ({self.hold.reason})."


def today(workspace: Workspace, now: float) -> Today:
    config, so_far = workspace.config, spent(workspace, now)
    held = hold(config.budget, so_far, None, now, config.zone) if config.channels else None
    return Today(so_far.used, config.budget.daily_cap, held)


def spent(workspace: Workspace, now: float) -> Spent:
    """Messages dated later than now were sent by a clock that has since gone back, and must not silence this one."""
    config = workspace.config
    start = now - max(2 * DAY, config.budget.spacing or 0)
    return spent_of(messages.counted(workspace.ledger, start, now + MINUTE), now, config.zone)
