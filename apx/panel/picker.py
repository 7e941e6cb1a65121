"""A schedule as the editor's picker holds it, and back."""

import re
from dataclasses import dataclass
from typing import Self

from starlette.datastructures import QueryParams

from apx import schedule
from apx.panel.visits import FieldError
from apx.schedule.parsing import DAY_NAMES


@dataclass(frozen=True)
class Picker:
    mode: str = "days"
    days: tuple[str, ...] = DAY_NAMES[:5]
    time: str = "09:00"
    count: str = "1"
    unit: str = "h"
    once: str = ""
    written: str = ""

    @classmethod
    def showing(cls, text: str) -> Self:
        """What the controls cannot hold exactly is shown as it is written."""
        if text == "manual":
            return cls("manual")
        if interval := re.fullmatch(r"every (\d+)([mhdw])", text):
            return cls("every", count=interval[1], unit=interval[2])
        if once := re.fullmatch(r"once at (\S+) (\d\d:\d\d)", text):
            return cls("once", once=f"{once[1]}T{once[2]}")
        if " at " in text and isinstance(cron := schedule.parse(text), schedule.Cron):
            days = tuple(name for number, name in enumerate(DAY_NAMES, 1) if number % 7 in cron.weekdays)
            return cls("days", days, text.rpartition(" ")[2])
        return cls("written", written=text)

    @classmethod
    def sent_in(cls, form: QueryParams) -> Self:
        typed = {name: form.get(f"schedule.{name}", "").strip() for name in cls.__dataclass_fields__ if name != "days"}
        return cls(days=tuple(form.getlist("schedule.days")), **typed)

    @property
    def text(self) -> str:
        """In its canonical spelling."""
        try:
            return schedule.parse(self._as_typed()).text
        except ValueError as error:
            raise FieldError("schedule", str(error)) from None

    def _as_typed(self) -> str:
        match self.mode:
            case "days":
                return f"{_given(', '.join(self.days), 'at least one day')} at {_given(self.time, 'a time')}"
            case "every":
                return f"every {_given(self.count, 'how often')}{self.unit}"
            case "once":
                return f"once at {_given(self.once, 'a date and a time')}"
            case "written":
                return _given(self.written, "a schedule, like `30 8 * * 1-5`")
        return "manual"


def _given(value: str, what: str) -> str:
    if not value:
        raise ValueError(f"Choose {what}.")
    return value
