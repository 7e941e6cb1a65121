"""The kinds of schedule other than cron, and the slots that any kind gives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Protocol

from apx.schedule.cron import occurrences
from apx.system.clock import WEEK


class Schedule(Protocol):
    @property
    def text(self) -> str:
        """The schedule's canonical spelling, which parses back to an equal schedule."""

    def after(self, moment: float, zone: tzinfo, since: float) -> float | None: ...

    def before(self, moment: float, zone: tzinfo, since: float) -> float | None: ...

    def runs_per_week(self) -> float: ...


@dataclass(frozen=True)
class Interval:
    text: str
    seconds: int

    def after(self, moment: float, zone: tzinfo, since: float) -> float:
        return since + (math.floor((moment - since) / self.seconds) + 1) * self.seconds

    def before(self, moment: float, zone: tzinfo, since: float) -> float:
        return since + (math.ceil((moment - since) / self.seconds) - 1) * self.seconds

    def runs_per_week(self) -> float:
        return WEEK / self.seconds


@dataclass(frozen=True)
class Once:
    text: str
    at: datetime

    def after(self, moment: float, zone: tzinfo, since: float) -> float | None:
        slot = self._slot(zone)
        return slot if slot > moment else None

    def before(self, moment: float, zone: tzinfo, since: float) -> float | None:
        slot = self._slot(zone)
        return slot if slot < moment else None

    def runs_per_week(self) -> float:
        return 0

    def _slot(self, zone: tzinfo) -> float:
        return occurrences(self.at.replace(tzinfo=self.at.tzinfo or zone), fixed=True)[0]


@dataclass(frozen=True)
class Manual:
    text: str = "manual"

    def after(self, moment: float, zone: tzinfo, since: float) -> None:
        return None

    def before(self, moment: float, zone: tzinfo, since: float) -> None:
        return None

    def runs_per_week(self) -> float:
        return 0


@dataclass(frozen=True)
class Slots:
    """A schedule placed in time: in a zone and, for an interval, counted from `since`."""

    schedule: Schedule
    zone: tzinfo
    since: float

    def after(self, moment: float) -> float | None:
        return self.schedule.after(moment, self.zone, self.since)

    def between(self, start: float, end: float) -> Iterator[float]:
        """Yield the slots from `start` up to but not including `end`."""
        slot = self.after(math.ceil(start) - 1)
        while slot is not None and slot < end:
            yield slot
            slot = self.after(slot)

    def back_from(self, moment: float, earliest: float) -> Iterator[float]:
        """Yield the slots from `moment` back to `earliest`, newest first. Both ends are included."""
        slot: float | None = math.floor(moment) + 1
        while slot is not None and slot > earliest:
            slot = self.schedule.before(slot, self.zone, self.since)
            if slot is not None and slot >= earliest:
                yield slot
