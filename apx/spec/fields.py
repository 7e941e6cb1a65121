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

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        folded = {key.lower(): value for key, value in data.items()}
        if len(folded) < len(data):
            twice = next(key for key in data if key not in folded or folded[key] is not data[key])
            raise ValueError(f"`{twice.lower()}` is set twice, in different letter case: keep one.")
        folded.pop("$schema", None)
        return folded


def lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def is_off(value: Any) -> bool:
    return value is False or lower(value) in ("off", "no", "false", "none")


def one_of(*words: str) -> GetPydanticSchema:
    """Like `Literal`, for words that are listed elsewhere."""
    return GetPydanticSchema(lambda annotation, handler: core_schema.literal_schema(list(words)))


def _off_is_none(value: Any) -> Any:
    return None if is_off(value) else value


def _listed(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _whole_number(value: Any) -> Any:
    is_grouped = isinstance(value, str) and re.fullmatch(r"[0-9]{1,3}([,_ ][0-9]{3})+", value)
    return re.sub("[,_ ]", "", value) if is_grouped else value


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("This is empty: give it a value, or remove the key.")
    return text


def _duration(value: Any) -> int:
    return parse_duration(str(value))


def _schedule(value: Any) -> str:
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
def _zone_name(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        known = {zone.lower(): zone for zone in available_timezones()}
        if found := known.get(name.strip().lower().replace(" ", "_")):
            return found
        hint = did_you_mean(name, known.values()) or " Use a name like Europe/Madrid."
        raise ValueError(f"`{name}` is not a time zone.{hint}") from None


def _secret_reference(text: str) -> str:
    if not secrets.REFERENCE.fullmatch(text):
        raise ValueError("Write this as secret://NAME, and store the value with `apx secrets set NAME`.")
    return text


def _web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]\S*", text, re.IGNORECASE) and not secrets.REFERENCE.fullmatch(text):
        raise ValueError("This is not a web address: it should start with http:// or https://.")
    return text


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"`{name}` cannot name a variable: use letters, digits and `_`.")
    return name


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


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

Keyword = BeforeValidator(lower)
# The order of a map means nothing, so it must not show as a change.
InOrder = AfterValidator(lambda mapping: dict(sorted(mapping.items())))
Text = Annotated[str, AfterValidator(_not_blank), BeforeValidator(_as_text), _schema("string", "number", "boolean")]
Value = Annotated[str, BeforeValidator(_as_text), _schema("string", "number", "boolean")]
Switch = Annotated[bool, Keyword, _schema("boolean", {"enum": ["yes", "no", "on", "off"]})]
Count = Annotated[int, BeforeValidator(_whole_number)]
CountOrOff = Annotated[
    Annotated[PositiveInt, BeforeValidator(_whole_number)] | None,
    BeforeValidator(_off_is_none),
    _schema("integer", _OFF),
]
Names = Annotated[tuple[Text, ...], BeforeValidator(_listed), _schema("string", {"type": "array"})]
Duration = Annotated[int, BeforeValidator(_duration), PlainSerializer(format_duration), _schema("string")]
DurationOrOff = Annotated[Duration | None, BeforeValidator(_off_is_none), _schema("string", _OFF)]
ScheduleText = Annotated[str, BeforeValidator(_schedule), _schema("string", _SCHEDULE_MAP)]
ZoneName = Annotated[str, AfterValidator(_zone_name)]
SecretReference = Annotated[str, AfterValidator(_secret_reference)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
VariableName = Annotated[str, AfterValidator(_variable_name)]
