"""The keys that say when a routine runs, beside its schedule: `between`, `except`, `until` and `after`."""

import unicodedata
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from apx import schedule
from apx.errors import Problem
from apx.schedule.kinds import parts_of
from apx.schedule.pace import max_runs_per_day
from apx.schedule.rules import holiday_problems, parse_day, parse_exception, parse_hours
from apx.spec.documents import Document
from apx.spec.fields import Keyword, Names, Section, Text, parse_schedule

MAX_EXCEPTIONS = 500


class After(Section):
    """Another routine of this project, whose end starts this one."""

    routine: Annotated[Text, AfterValidator(lambda name: unicodedata.normalize("NFC", name.strip()))]
    """Its id."""
    when: Annotated[Literal["succeeded", "failed"], Keyword] = "succeeded"
    """How it must end."""


def _id_as_map(value: Any) -> Any:
    if isinstance(value, list):
        raise ValueError("`after` names one routine: write its id, or {routine: ID, when: failed}.")
    if isinstance(value, str):
        return {"routine": value}
    return value


def _parse_exceptions(texts: tuple[str, ...]) -> tuple[str, ...]:
    if len(texts) > MAX_EXCEPTIONS:
        raise ValueError(f"`except` is too long: the limit is {MAX_EXCEPTIONS} entries. Join days into ranges.")
    return tuple(dict.fromkeys(str(parse_exception(text)) for text in texts))


AfterRoutine = Annotated[After, BeforeValidator(_id_as_map, json_schema_input_type=After | str)]
HoursText = Annotated[str, AfterValidator(lambda text: str(parse_hours(text)))]
DayText = Annotated[str, AfterValidator(lambda text: str(parse_day(text)))]
Exceptions = Annotated[Names, AfterValidator(_parse_exceptions)]


def calendar_problems(document: Document, data: Mapping[str, Any]) -> Iterator[Problem]:
    """Find rules that cannot do what they say. Values that do not parse are the model's to report."""
    keys = [key for key in ("between", "except", "until") if data.get(key)]
    if not keys:
        return
    try:
        parsed = schedule.parse(parse_schedule(data.get("schedule", "manual")))
        hours = parse_hours(str(data["between"])) if "between" in keys else None
        written = data.get("except", [])
        if isinstance(written, str):
            written = written.split(",")
        exceptions = [parse_exception(str(text)) for text in written if str(text).strip()]
    except (ValueError, TypeError):
        return
    is_cron = all(isinstance(part, schedule.Cron) for part in parts_of(parsed))
    if isinstance(parsed, schedule.Manual):
        yield document.problem((keys[0],), f"`{keys[0]}` leaves out slots of a schedule: add a `schedule`.")
    elif hours and is_cron and not max_runs_per_day(parsed, hours):
        yield document.problem(("between",), f"`{parsed.text}` has no slot in {hours}, so it would never run.")
    for message in islice(holiday_problems(exceptions), 1):
        yield document.problem(("except",), message)
