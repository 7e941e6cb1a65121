"""The interruption budget. Pure: the time, and what has been sent, are passed in."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

from apx.ledger.messages import Counted
from apx.schedule.durations import format_duration
from apx.spec.budget import Budget
from apx.system.clock import next_midnight, start_of_day


class Hold(NamedTuple):
    reason: str
    until: float


@dataclass(frozen=True)
class Spent:
    """What has been used of one day's budget."""

    used: int = 0
    by_routine: Mapping[int, int] = field(default_factory=dict)
    last: float | None = None
    under_way: int | None = None
    """An interruption of which nothing has arrived yet. Other channels may join it, so a slow one holds none up."""


def spent_of(messages: Sequence[Counted], now: float, zone: tzinfo) -> Spent:
    happened = {message.interruption for message in messages if message.reached}
    past = [message for message in messages if message.interruption in happened]
    midnight = start_of_day(now, zone)
    today = [message for message in past if message.at >= midnight]
    shares = {(message.interruption, key) for message in today for key in message.routine_keys}
    return Spent(
        used=len({message.interruption for message in today}),
        by_routine=Counter(key for _, key in shares),
        last=max((message.at for message in past), default=None),
        under_way=next((message.interruption for message in messages if message.interruption not in happened), None),
    )


def hold(budget: Budget, spent: Spent, routine_key: int | None, now: float, zone: tzinfo) -> Hold | None:
    """Why an ordinary notice cannot go now, and the first moment at which it can."""
    holds = [quiet_hold(budget, now, zone), _cap_hold(budget, spent, routine_key, now, zone)]
    if budget.spacing and spent.last is not None and now < spent.last + budget.spacing:
        holds.append(Hold(f"within {format_duration(budget.spacing)} of the last message", spent.last + budget.spacing))
    longest = max(filter(None, holds), key=lambda one: one.until, default=None)
    return longest and Hold(longest.reason, quiet_until(budget, longest.until, zone) or longest.until)


def quiet_hold(budget: Budget, now: float, zone: tzinfo) -> Hold | None:
    until = quiet_until(budget, now, zone)
    return Hold("quiet hours", until) if until else None


def quiet_until(budget: Budget, moment: float, zone: tzinfo) -> float | None:
    """When the quiet hours around this moment end, or None if it is outside them."""
    if not budget.quiet_hours:
        return None
    start, end = budget.quiet_hours
    local = datetime.fromtimestamp(moment, zone)
    clock = local.hour, local.minute
    if not (start <= clock < end if start < end else clock >= start or clock < end):
        return None
    ending = datetime.combine(local.date() + timedelta(days=clock >= end), time(*end), zone)
    # When the clocks go back, the end may come twice.
    return ending.timestamp() if ending.timestamp() > moment else ending.replace(fold=1).timestamp()


def _cap_hold(budget: Budget, spent: Spent, routine_key: int | None, now: float, zone: tzinfo) -> Hold | None:
    if not (cap := budget.daily_cap):
        return None
    if spent.used >= cap:
        return Hold(f"the daily cap of {cap} is reached", next_midnight(now, zone))
    if routine_key is not None and spent.by_routine.get(routine_key, 0) * 2 >= cap:
        return Hold(f"its routine has used half the daily cap of {cap}", next_midnight(now, zone))
    return None
