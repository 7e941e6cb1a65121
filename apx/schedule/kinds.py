"""The kinds of schedule other than cron, and the slots that any kind gives."""

import heapq
import itertools
import math
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import NamedTuple, Protocol

from apx.schedule.cron import Cron, occurrences
from apx.schedule.rules import NO_RULES, Rules

# A gap is up to a day long, so a schedule whose rules leave out all of its slots is given up on after some years.
_MAX_GAPS = 4000


class Schedule(Protocol):
    @property
    def text(self) -> str:
        """The schedule's canonical spelling, which parses back to an equal schedule."""

    def following(self, moment: float, zone: tzinfo, since: float) -> Iterator[float]:
        """Yield the slots that are later than `moment`, in order."""

    def before(self, moment: float, zone: tzinfo, since: float) -> float | None: ...


class Interval(NamedTuple):
    text: str
    seconds: int

    def following(self, moment: float, zone: tzinfo, since: float) -> Iterator[float]:
        return itertools.count(since + (math.floor((moment - since) / self.seconds) + 1) * self.seconds, self.seconds)

    def before(self, moment: float, zone: tzinfo, since: float) -> float:
        return since + (math.ceil((moment - since) / self.seconds) - 1) * self.seconds


class Once(NamedTuple):
    text: str
    at: datetime

    def following(self, moment: float, zone: tzinfo, since: float) -> Iterator[float]:
        slot = self._slot(zone)
        if slot > moment:
            yield slot

    def before(self, moment: float, zone: tzinfo, since: float) -> float | None:
        slot = self._slot(zone)
        return slot if slot < moment else None

    def _slot(self, zone: tzinfo) -> float:
        return occurrences(self.at.replace(tzinfo=self.at.tzinfo or zone), fixed=True)[0]


class Manual(NamedTuple):
    text: str = "manual"

    def following(self, moment: float, zone: tzinfo, since: float) -> Iterator[float]:
        return iter(())

    def before(self, moment: float, zone: tzinfo, since: float) -> None:
        return None


class Several(NamedTuple):
    """The slots of several schedules. One that they share comes once."""

    text: str
    parts: tuple[Schedule, ...]

    def following(self, moment: float, zone: tzinfo, since: float) -> Iterator[float]:
        merged = heapq.merge(*(part.following(moment, zone, since) for part in self.parts))
        return (slot for slot, _ in itertools.groupby(merged))

    def before(self, moment: float, zone: tzinfo, since: float) -> float | None:
        return max(filter(None, (part.before(moment, zone, since) for part in self.parts)), default=None)


def parts_of(schedule: Schedule) -> tuple[Schedule, ...]:
    if isinstance(schedule, Several):
        return schedule.parts
    return (schedule,)


def has_fixed_time(part: Schedule) -> bool:
    return isinstance(part, Once) or (isinstance(part, Cron) and part.fixed_time)


class Slots(NamedTuple):
    """A schedule placed in time: in a zone, less what `rules` leave out and, for an interval, counted from `since`."""

    schedule: Schedule
    zone: tzinfo
    since: float
    rules: Rules = NO_RULES

    def after(self, moment: float) -> float | None:
        return next(self._following(moment), None)

    def between(self, start: float, end: float) -> Iterator[float]:
        """Yield the slots from `start` up to but not including `end`."""
        return itertools.takewhile(lambda slot: slot < end, self._following(math.ceil(start) - 1))

    def _following(self, moment: float) -> Iterator[float]:
        if self.rules is NO_RULES:
            return self.schedule.following(moment, self.zone, self.since)
        return self._allowed_after(moment)

    def _allowed_after(self, moment: float) -> Iterator[float]:
        slots = self.schedule.following(moment, self.zone, self.since)
        gaps = 0
        while gaps < _MAX_GAPS:
            slot = next(slots, None)
            if slot is None or self.rules.have_ended(slot, self.zone):
                return
            gap = self.rules.gap_around(slot, self.zone)
            if gap:
                gaps += 1
                slots = self.schedule.following(gap[1], self.zone, self.since)
            else:
                gaps = 0
                yield slot

    def back_from(self, moment: float, earliest: float) -> Iterator[float]:
        """Yield the slots from `moment` back to `earliest`, newest first. Both ends are included."""
        slot: float | None = math.floor(moment) + 1
        while slot is not None and slot > earliest:
            slot = self.schedule.before(slot, self.zone, self.since)
            if slot is None or slot < earliest:
                return
            gap = self.rules.gap_around(slot, self.zone)
            if gap:
                slot, _ = gap
            else:
                yield slot
