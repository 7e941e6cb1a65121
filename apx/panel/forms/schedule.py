"""Conversion between a schedule's text and the controls of the editor's schedule picker."""

import re
from dataclasses import dataclass
from typing import Self

from starlette.datastructures import QueryParams

from apx import schedule
from apx.panel.request import FieldError
from apx.schedule.parsing import DAY_NAMES


@dataclass(frozen=True)
class SchedulePicker:
    mode: str = "days"
    days: tuple[str, ...] = DAY_NAMES[:5]
    time: str = "09:00"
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
        if " at " in text:
            parsed = schedule.parse(text)
            if isinstance(parsed, schedule.Cron):
                days = tuple(name for number, name in enumerate(DAY_NAMES, 1) if number % 7 in parsed.weekdays)
                return cls("days", days, text.rpartition(" ")[2])
        return cls("written", written=text)

    @classmethod
    def from_form(cls, form: QueryParams) -> Self:
        names = [name for name in cls.__dataclass_fields__ if name != "days"]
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
                return f"{_required(', '.join(self.days), 'at least one day')} at {_required(self.time, 'a time')}"
            case "every":
                return f"every {_required(self.count, 'how often')}{self.unit}"
            case "once":
                return f"once at {_required(self.once, 'a date and a time')}"
            case "written":
                return _required(self.written, "a schedule, like `30 8 * * 1-5`")
        return "manual"


def _required(value: str, what: str) -> str:
    if not value:
        raise ValueError(f"Choose {what}.")
    return value
