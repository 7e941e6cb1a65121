"""The interruption budget. Pure: the time, and what has been sent, are passed in."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

from apx.ledger.deliveries import CountedMessage
from apx.notices.quiet_hours import quiet_until
from apx.schedule.durations import format_duration
from apx.spec.budget import Budget
from apx.system.clock import HOUR, MINUTE, next_midnight, start_of_day


class Delay(NamedTuple):
    reason: str
    until: float


@dataclass(frozen=True)
class BudgetUsage:
    """What has been used of one day's budget."""

    used: int = 0
    by_routine: Mapping[int, int] = field(default_factory=dict)
    last: float | None = None
    in_flight: int | None = None
    """An interruption of which nothing has arrived yet. Other channels may join it, so a slow one delays no other."""


def usage_from(messages: Sequence[CountedMessage], now: float, zone: tzinfo) -> BudgetUsage:
    """Add up what these messages have used of today's budget."""
    happened = {message.interruption for message in messages if message.reached}
    past = [message for message in messages if message.interruption in happened]
    start, end = start_of_day(now, zone), next_midnight(now, zone)
    today = [message for message in past if start <= message.at < end]
    shares = {(message.interruption, key) for message in today for key in message.routine_keys}
    in_flight = [message.interruption for message in messages if message.interruption not in happened]
    return BudgetUsage(
        used=len({message.interruption for message in today}),
        by_routine=Counter(key for _, key in shares),
        # Spacing from a message that is dated later than now would silence apx until the clock caught up.
        last=max((message.at for message in past if message.at <= now + MINUTE), default=None),
        in_flight=in_flight[0] if in_flight else None,
    )


def budget_delay(budget: Budget, spent: BudgetUsage, routine_key: int | None, now: float, zone: tzinfo) -> Delay | None:
    """Return why an ordinary notice cannot go now and the first moment at which it can, or None if it can go."""
    delays = [quiet_hours_delay(budget, now, zone), _daily_cap_delay(budget, spent, routine_key, now, zone)]
    if budget.spacing and spent.last is not None and now < spent.last + budget.spacing:
        reason = f"within {format_duration(budget.spacing)} of the last message"
        delays.append(Delay(reason, spent.last + budget.spacing))
    longest = max(filter(None, delays), key=lambda delay: delay.until, default=None)
    if longest is None:
        return None
    # The delay may itself end inside quiet hours.
    until = quiet_until(budget.quiet_hours, longest.until, zone) or longest.until
    return Delay(longest.reason, until)


def quiet_hours_delay(budget: Budget, now: float, zone: tzinfo) -> Delay | None:
    until = quiet_until(budget.quiet_hours, now, zone)
    return Delay("quiet hours", until) if until else None


def _daily_cap_delay(
    budget: Budget, spent: BudgetUsage, routine_key: int | None, now: float, zone: tzinfo
) -> Delay | None:
    cap = budget.daily_cap
    if not cap:
        return None
    if spent.used >= cap:
        return Delay(f"the daily cap of {cap} is reached", next_midnight(now, zone))
    if routine_key is not None and spent.by_routine.get(routine_key, 0) * 2 >= cap:
        until = min(next_midnight(now, zone), _last_call(budget, now, zone))
        if until > now:
            return Delay(f"its routine has used half the daily cap of {cap}", until)
    return None


def _last_call(budget: Budget, now: float, zone: tzinfo) -> float:
    """Return the moment, shortly before the next quiet hours, from which a routine may use what is left of the cap."""
    if not budget.quiet_hours:
        return math.inf
    today = datetime.fromtimestamp(now, zone).date()
    start = datetime.combine(today, time(*budget.quiet_hours.start), zone)
    if start.timestamp() <= now:
        start += timedelta(days=1)
    # A message that goes just before this must not push the next one into quiet hours.
    return start.timestamp() - max(HOUR, (budget.spacing or 0) + MINUTE)
