"""A tool: its definition for the model, and the function that runs it."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from apx.agents.worker.protocol import ToolDefinition
from apx.errors import ApxError

MAX_RESULT_BYTES = 32 * 1024
_MAX_NAME_LENGTH = 64
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean", list[str]: "array"}


@dataclass(frozen=True)
class Tool:
    definition: ToolDefinition
    call: Callable[[Mapping[str, Any]], Awaitable[str]]
    """Runs the tool. An ApxError is a refusal or a failure, and is reported to the model."""
    trusted_result: bool = False
    """Whether the result is the owner's own instructions, and so is neither marked as untrusted nor truncated."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The values of its optional arguments, where apx knows them."""


def function_tool(
    name: str, description: str, function: Callable[..., Awaitable[str]], *, trusted_result: bool = False
) -> Tool:
    """Make a tool from a function whose parameters are each a `str`, an `int`, a `bool` or a `list[str]`."""
    parameters = inspect.signature(function).parameters
    required = [key for key, parameter in parameters.items() if parameter.default is parameter.empty]
    defaults = {key: parameter.default for key, parameter in parameters.items() if key not in required}
    properties = {key: _schema_of(parameter.annotation) for key, parameter in parameters.items()}

    async def use(arguments: Mapping[str, Any]) -> str:
        given = {key: value for key, value in arguments.items() if value is not None}
        unknown = given.keys() - parameters.keys()
        missing = set(required) - given.keys()
        if unknown or missing:
            takes = ", ".join(key if key in required else f"{key} (optional)" for key in parameters)
            raise ApxError(f"These are not the arguments of {name}. It takes: {takes}.")
        converted = {key: _convert_argument(key, parameters[key].annotation, value) for key, value in given.items()}
        return await function(**converted)

    schema: dict[str, Any] = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    return Tool(ToolDefinition(name, description, schema), use, trusted_result, defaults)


def index_by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    """Index tools under names that every provider accepts. Of two with one name, the first keeps it."""
    named: dict[str, Tool] = {}
    for tool in tools:
        name = stem = re.sub(r"[^A-Za-z0-9_-]", "_", tool.definition.name)[:_MAX_NAME_LENGTH]
        number = 1
        while name in named:
            number += 1
            name = f"{stem[: _MAX_NAME_LENGTH - 5]}_{number}"
        named[name] = replace(tool, definition=replace(tool.definition, name=name))
    return named


def _schema_of(kind: type) -> dict[str, Any]:
    if _JSON_TYPES[kind] == "array":
        return {"type": "array", "items": {"type": "string"}}
    return {"type": _JSON_TYPES[kind]}


def _convert_argument(key: str, kind: type, value: object) -> object:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError:
        raise ApxError(f"`{key}` must be of type {_JSON_TYPES[kind]}.") from None


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True))
