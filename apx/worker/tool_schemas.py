"""Fitting tools to what providers accept. One tool that a provider refuses would fail every request.

pydantic-ai's profiles rewrite what is particular to a provider. These are the rules that it leaves to its callers.
"""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator

from apx.agents.worker.protocol import ToolCall, ToolDefinition

# The limit at OpenAI's chat API, Azure, Groq and DeepSeek.
MAX_TOOLS = 128
OVERFLOW_TOOL = "call_other_tool"

_COMBINATORS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_TOP = (*_COMBINATORS, "not", "enum", "const", "$ref", "$schema")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_SUBSCHEMAS = (*_COMBINATORS, "items", "prefixItems", "additionalProperties")
_PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_META_SCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA)

_Flat = tuple[dict[str, Any], set[str]]


def fit_tools(tools: Sequence[ToolDefinition]) -> list[ToolDefinition]:
    """Return the tools as every provider takes them.

    Those past the limit, and those whose schema a provider would still refuse, are offered through one more tool.
    """
    direct, indirect = [], []
    for tool in tools:
        fitted = ToolDefinition(tool.name, tool.description, fit_schema(tool.parameters))
        if _is_accepted(json.dumps(fitted.parameters)):
            direct.append(fitted)
        else:
            indirect.append(fitted)
    if not indirect and len(direct) <= MAX_TOOLS:
        return direct
    return [*direct[: MAX_TOOLS - 1], _overflow_tool([*direct[MAX_TOOLS - 1 :], *indirect])]


@lru_cache(maxsize=1024)
def _is_accepted(schema_text: str) -> bool:
    """Tell whether Anthropic takes a schema. It refuses older drafts' forms, and properties named like `$filter`."""
    schema = json.loads(schema_text)
    return _META_SCHEMA.is_valid(schema) and all(map(_PROPERTY_NAME.fullmatch, schema["properties"]))


def unwrap_call(call: ToolCall) -> ToolCall:
    """Return the call that a call of the overflow tool stands for. Any other is returned as it is."""
    if call.tool != OVERFLOW_TOOL:
        return call
    try:
        wrapped = json.loads(call.arguments)
        name, arguments = str(wrapped["name"]), wrapped.get("arguments", "{}")
    except (ValueError, KeyError, TypeError, RecursionError):
        return call
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments)
    return ToolCall(call.id, name, arguments)


def fit_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Return a plain object schema with the properties of all branches. The tool's server still checks each call."""
    properties, required = _flatten(schema, schema, {})
    fitted = {key: value for key, value in schema.items() if key not in (*_REFUSED_AT_TOP, "required")}
    fitted.update(type="object", properties=properties)
    if required:
        fitted["required"] = [name for name in properties if name in required]
    completed: dict[str, Any] = _complete(fitted)
    return completed


def _flatten(schema: Any, root: Mapping[str, Any], seen: dict[int, _Flat]) -> _Flat:
    """Return the properties of a schema and of all its branches, and the names that it requires in any case."""
    if not isinstance(schema, Mapping):
        return {}, set()
    if id(schema) in seen:
        return seen[id(schema)]
    # References may lead here again, also in a circle.
    seen[id(schema)] = {}, set()
    properties = dict(schema.get("properties") or {})
    required = set(_as_list(schema.get("required")))
    for part in [*_as_list(schema.get("allOf")), _referenced(schema, root)]:
        more, also_required = _flatten(part, root, seen)
        properties = more | properties
        required |= also_required
    for key in ("anyOf", "oneOf"):
        branches = [_flatten(branch, root, seen) for branch in _as_list(schema.get(key))]
        if branches:
            properties = _merge_alternatives([more for more, _ in branches]) | properties
            required |= set.intersection(*(names for _, names in branches))
    seen[id(schema)] = properties, required
    return properties, required


def _merge_alternatives(branches: list[dict[str, Any]]) -> dict[str, Any]:
    variants: dict[str, list[Any]] = {}
    for properties in branches:
        for name, schema in properties.items():
            if schema not in variants.setdefault(name, []):
                variants[name].append(schema)
    return {name: schemas[0] if len(schemas) == 1 else {"anyOf": schemas} for name, schemas in variants.items()}


def _referenced(schema: Mapping[str, Any], root: Mapping[str, Any]) -> Any:
    if "$ref" not in schema:
        return None
    target: Any = root
    for key in str(schema["$ref"]).split("/")[1:]:
        if not isinstance(target, Mapping):
            return None
        target = target.get(key)
    return target


def _complete(schema: Any) -> Any:
    """Give each array its `items`, which OpenAI and Gemini insist on."""
    if isinstance(schema, list):
        return [_complete(item) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    completed = dict(schema)
    for key in _SUBSCHEMAS:
        if key in schema:
            completed[key] = _complete(schema[key])
    for key in _SCHEMA_MAPS:
        if isinstance(schema.get(key), Mapping):
            completed[key] = {name: _complete(inner) for name, inner in schema[key].items()}
    if schema.get("type") == "array" or "array" in _as_list(schema.get("type")):
        completed.setdefault("items", {})
    return completed


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _overflow_tool(tools: Sequence[ToolDefinition]) -> ToolDefinition:
    listing = "\n".join(f"{tool.name}: {tool.description} {json.dumps(tool.parameters)}" for tool in tools)
    properties = {
        "name": {"type": "string", "description": f"One of these, each with the schema of its arguments:\n{listing}"},
        "arguments": {"type": "string", "description": "A JSON object."},
    }
    parameters = {"type": "object", "properties": properties, "required": ["name", "arguments"]}
    return ToolDefinition(OVERFLOW_TOOL, "Call one of the tools that are listed under `name`.", parameters)
