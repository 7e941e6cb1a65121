"""The interruption budget in `config.yaml`."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema, model_validator

from apx.schedule.durations import parse_time_of_day
from apx.spec.fields import CountOrOff, DurationOrOff, Section, is_off
from apx.system.clock import MINUTE


class QuietHours(NamedTuple):
    """From `start` until `end`, each an hour and a minute in local time. They may span midnight."""

    start: tuple[int, int]
    end: tuple[int, int]

    def __str__(self) -> str:
        return "{:02}:{:02}-{:02}:{:02}".format(*self.start, *self.end)


def _parse_quiet_hours(value: Any) -> QuietHours | None:
    if is_off(value):
        return None
    times = re.split("[-–—]| to ", str(value))
    if len(times) != 2:
        raise ValueError(f"`{value}` is not a span of hours: write it like 22:00-07:30, or `off`.")
    times = ["midnight" if text.strip() in ("24", "24:00") else text for text in times]
    hours = QuietHours(*map(parse_time_of_day, times))
    if hours.start == hours.end:
        raise ValueError(f"`{value}` starts when it ends: give two different times, or `off`.")
    return hours


class Budget(Section):
    """How often ordinary notices may interrupt you. `off` lifts any of the three, or all."""

    daily_cap: CountOrOff = 6
    """The most messages in a day."""
    spacing: DurationOrOff = 30 * MINUTE
    """The least time between two messages."""
    quiet_hours: Annotated[
        QuietHours | None,
        PlainValidator(_parse_quiet_hours),
        PlainSerializer(str),
        WithJsonSchema({"anyOf": [{"type": "string"}, {"const": False}]}),
    ] = QuietHours((22, 0), (7, 30))
    """When nothing but anchors may arrive, like 22:00-07:30."""

    @model_validator(mode="before")
    @classmethod
    def _expand_off(cls, data: Any) -> Any:
        if is_off(data):
            return dict.fromkeys(cls.model_fields, "off")
        return data
