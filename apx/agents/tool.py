"""A tool: what a model is told of it, and what happens when it is called."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from apx.agents.protocol import Offer
from apx.errors import ApxError

LARGEST_RESULT = 32 * 1024
_LONGEST_NAME = 64
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}


@dataclass(frozen=True)
class Tool:
    offer: Offer
    use: Callable[[Mapping[str, Any]], Awaitable[str]]
    """An ApxError is a refusal or a failure, which the model is told of."""
    instructs: bool = False
    """Whether its result is the owner's own instructions, and so neither fenced nor cut."""


def built_in(name: str, description: str, function: Callable[..., Awaitable[str]], *, instructs: bool = False) -> Tool:
    """The function's parameters, each a `str`, an `int` or a `bool`, are the tool's."""
    parameters = inspect.signature(function).parameters
    required = [key for key, parameter in parameters.items() if parameter.default is parameter.empty]
    properties = {key: {"type": _JSON_TYPES[parameter.annotation]} for key, parameter in parameters.items()}

    async def use(arguments: Mapping[str, Any]) -> str:
        given = {key: value for key, value in arguments.items() if value is not None}
        if given.keys() - parameters.keys() or set(required) - given.keys():
            takes = ", ".join(key if key in required else f"{key} (optional)" for key in parameters)
            raise ApxError(f"These are not the arguments of {name}. It takes: {takes}.")
        return await function(**{key: _converted(key, parameters[key].annotation, given[key]) for key in given})

    schema = {"type": "object", "properties": properties, **({"required": required} if required else {})}
    return Tool(Offer(name, description, schema), use, instructs)


def by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    """Under names that every provider accepts. Of two with one name, the first keeps it."""
    named: dict[str, Tool] = {}
    for tool in tools:
        name = stem = re.sub(r"[^A-Za-z0-9_-]", "_", tool.offer.name)[:_LONGEST_NAME]
        number = 1
        while name in named:
            number += 1
            name = f"{stem[: _LONGEST_NAME - 5]}_{number}"
        named[name] = replace(tool, offer=replace(tool.offer, name=name))
    return named


def _converted(key: str, kind: type, value: object) -> object:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError:
        raise ApxError(f"`{key}` must be of type {_JSON_TYPES[kind]}.") from None


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True))
