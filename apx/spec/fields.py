"""The kinds of value that files hold."""

import re
from functools import cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    PlainSerializer,
    PositiveInt,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import core_schema

from apx import schedule
from apx.schedule.durations import format_duration, parse_duration
from apx.system import secrets
from apx.system.text import did_you_mean


class Section(BaseModel):
    """A map whose keys are ours: any letter case will do, and unknown ones are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _lowercase_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        lowercased = {key.lower(): value for key, value in data.items()}
        if len(lowercased) < len(data):
            duplicate = next(key for key in data if key not in lowercased or lowercased[key] is not data[key])
            raise ValueError(f"`{duplicate.lower()}` is set twice, in different letter case: keep one.")
        lowercased.pop("$schema", None)
        return lowercased


def lower(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip().lower()
    return value


def is_off(value: Any) -> bool:
    return value is False or lower(value) in ("off", "no", "false", "none")


def one_of(*words: str) -> GetPydanticSchema:
    """Accept only these words, as `Literal` does, where the list of them is built at run time."""
    return GetPydanticSchema(lambda annotation, handler: core_schema.literal_schema(list(words)))


def _off_is_none(value: Any) -> Any:
    return None if is_off(value) else value


def _text_as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _strip_digit_separators(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,3}([,_ ][0-9]{3})+", value):
        return re.sub("[,_ ]", "", value)
    return value


def _check_not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("This is empty: give it a value, or remove the key.")
    return text


def _parse_duration(value: Any) -> int:
    return parse_duration(str(value))


def parse_schedule(value: Any) -> str:
    """Return the canonical text of a schedule that is written as text, as a map, or as a list of those."""
    if isinstance(value, list):
        if not value:
            raise ValueError("This list is empty: put a schedule in it, or remove the key.")
        value = "; ".join(map(parse_schedule, value))
    if isinstance(value, dict):
        fields = {key.lower(): str(item) for key, item in value.items()}
        match lower(fields.pop("kind", None)), list(fields):
            case "cron", ["cron"]:
                value = fields["cron"]
            case "every", ["minutes"]:
                value = f"every {fields['minutes']} minutes"
            case "once", ["at"]:
                value = f"once at {fields['at']}"
            case "manual", []:
                value = "manual"
            case _:
                raise ValueError(
                    "A schedule written as a map is one of {kind: cron, cron: …}, {kind: every, minutes: …}, "
                    "{kind: once, at: …} and {kind: manual}."
                )
    return schedule.parse(str(value)).text


@cache
def canonical_zone_name(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        known = {zone.lower(): zone for zone in available_timezones()}
        found = known.get(name.strip().lower().replace(" ", "_"))
        if found:
            return found
        hint = did_you_mean(name, known.values()) or " Use a name like Europe/Madrid."
        raise ValueError(f"`{name}` is not a time zone.{hint}") from None


def _check_secret_reference(text: str) -> str:
    if not secrets.REFERENCE.fullmatch(text):
        raise ValueError("Write this as secret://NAME, and store the value with `apx secrets set NAME`.")
    return text


def _check_web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]\S*", text, re.IGNORECASE) and not secrets.REFERENCE.fullmatch(text):
        raise ValueError("This is not a web address: it should start with http:// or https://.")
    return text


def _check_variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"`{name}` cannot name a variable: use letters, digits and `_`.")
    return name


def _bool_to_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return value


def _schema(*alternatives: str | dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [{"type": kind} if isinstance(kind, str) else kind for kind in alternatives]})


_OFF = {"enum": ["off", False]}
_SCHEDULE_MAP = {
    "type": "object",
    "required": ["kind"],
    "additionalProperties": False,
    "properties": {
        "kind": {"enum": ["cron", "every", "once", "manual"]},
        "cron": {"type": "string"},
        "minutes": {"type": "integer", "minimum": 5},
        "at": {"type": "string"},
    },
}
_SCHEDULE_LIST = {"type": "array", "items": {"anyOf": [{"type": "string"}, _SCHEDULE_MAP]}}

Keyword = BeforeValidator(lower)
OneOrMany = BeforeValidator(_text_as_list)
# The order of a map means nothing, so it must not show as a change.
SortedByKey = AfterValidator(lambda mapping: dict(sorted(mapping.items())))
Text = Annotated[
    str, AfterValidator(_check_not_blank), BeforeValidator(_bool_to_text), _schema("string", "number", "boolean")
]
Value = Annotated[str, BeforeValidator(_bool_to_text), _schema("string", "number", "boolean")]
Switch = Annotated[bool, Keyword, _schema("boolean", {"enum": ["yes", "no", "on", "off"]})]
Count = Annotated[int, BeforeValidator(_strip_digit_separators)]
CountOrOff = Annotated[
    Annotated[PositiveInt, BeforeValidator(_strip_digit_separators)] | None,
    BeforeValidator(_off_is_none),
    _schema("integer", _OFF),
]
Names = Annotated[tuple[Text, ...], BeforeValidator(_split_commas), _schema("string", {"type": "array"})]
Duration = Annotated[int, BeforeValidator(_parse_duration), PlainSerializer(format_duration), _schema("string")]
DurationOrOff = Annotated[Duration | None, BeforeValidator(_off_is_none), _schema("string", _OFF)]
ScheduleText = Annotated[str, BeforeValidator(parse_schedule), _schema("string", _SCHEDULE_MAP, _SCHEDULE_LIST)]
ZoneName = Annotated[str, AfterValidator(canonical_zone_name)]
SecretReference = Annotated[str, AfterValidator(_check_secret_reference)]
WebAddress = Annotated[str, AfterValidator(_check_web_address)]
VariableName = Annotated[str, AfterValidator(_check_variable_name)]
