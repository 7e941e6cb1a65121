"""Conversion between a schedule's text and the controls of the editor's schedule picker."""

import re
from dataclasses import dataclass, fields
from typing import ClassVar, Self

from starlette.datastructures import QueryParams

from apx import schedule
from apx.panel.request import FieldError
from apx.schedule.kinds import parts_of
from apx.schedule.words import DAY_NAMES, POSITIONS, ordinal

_POSITION_WORDS = {word: ordinal(number) for word, number in POSITIONS.items() if word != "last"}


@dataclass(frozen=True)
class SchedulePicker:
    POSITIONS: ClassVar = (*map(ordinal, range(1, 32)), "last")
    KINDS: ClassVar = ("day", "weekday", *DAY_NAMES)

    mode: str = "days"
    days: tuple[str, ...] = DAY_NAMES[:5]
    time: str = "09:00"
    other_times: str = ""
    alternate_from: str = ""
    position: str = "1st"
    kind: str = "day"
    count: str = "1"
    unit: str = "h"
    once: str = ""
    written: str = ""

    @classmethod
    def from_schedule(cls, text: str) -> Self:
        """Set the controls from a schedule. One that they cannot hold exactly is shown as it is written."""
        if text == "manual":
            return cls("manual")
        interval = re.fullmatch(r"every (\d+)([mhdw])", text)
        if interval:
            return cls("every", count=interval[1], unit=interval[2])
        once = re.fullmatch(r"once at (\S+) (\d\d:\d\d)", text)
        if once:
            return cls("once", once=f"{once[1]}T{once[2]}")
        words = re.fullmatch(r"([^;]+) at (\d\d:\d\d)(?:, ([\d:, ]+\d))?(?: from (\S+))?", text)
        if not words:
            return cls("written", written=text)
        names, time, other_times, alternate_from = words.groups("")
        monthly = re.fullmatch(r"monthly on the (\w+)|(\w+) (\w+) of month", names)
        if monthly:
            position = monthly[1] or _POSITION_WORDS.get(monthly[2], monthly[2])
            return cls("monthly", time=time, other_times=other_times, position=position, kind=monthly[3] or "day")
        if "month" in names:
            return cls("written", written=text)
        cron = parts_of(schedule.parse(text))[0]
        assert isinstance(cron, schedule.Cron)
        days = tuple(name for number, name in enumerate(DAY_NAMES, 1) if number % 7 in cron.days.weekdays)
        return cls("days", days, time, other_times, alternate_from)

    @classmethod
    def from_form(cls, form: QueryParams) -> Self:
        names = [field.name for field in fields(cls) if field.name != "days"]
        values = {name: form.get(f"schedule.{name}", "").strip() for name in names}
        return cls(days=tuple(form.getlist("schedule.days")), **values)

    @property
    def text(self) -> str:
        """The schedule that the controls describe, in its canonical spelling."""
        try:
            return schedule.parse(self._raw_text()).text
        except ValueError as error:
            raise FieldError("schedule", str(error)) from None

    def _raw_text(self) -> str:
        match self.mode:
            case "days":
                text = f"{_required(', '.join(self.days), 'at least one day')} at {self._times()}"
                if self.alternate_from:
                    return f"every other {text} from {self.alternate_from}"
                return text
            case "monthly":
                return f"{self.position} {self.kind} of month at {self._times()}"
            case "every":
                return f"every {_required(self.count, 'how often')}{self.unit}"
            case "once":
                return f"once at {_required(self.once, 'a date and a time')}"
            case "written":
                return _required(self.written, "a schedule, like `30 8 * * 1-5`")
        return "manual"

    def _times(self) -> str:
        return ", ".join(filter(None, (_required(self.time, "a time"), self.other_times.strip(", "))))


def _required(value: str, what: str) -> str:
    if not value:
        raise ValueError(f"Choose {what}.")
    return value
