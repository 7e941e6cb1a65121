"""What several services refuse, in their own words."""

import re

# What a reasoning model hands out with a tool call, and wants back with the result.
SIGNATURE = "c2lnbmF0dXJl"


class RefusalError(Exception):
    def __init__(self, status, message, body=None, headers=None):
        self.status, self.headers = status, headers or {}
        self.body = body or {"error": {"code": status, "message": message, "type": "invalid_request_error"}}


def refuse_if(condition, message):
    if condition:
        raise RefusalError(400, message)


def check_tool_names(names):
    refuse_if(len(set(names)) < len(names), "Tool names must be unique.")
    for name in names:
        refuse_if(not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), "name: String should match '^[a-zA-Z0-9_-]{1,64}$'.")


def check_results(call_ids, result_ids):
    refuse_if(sorted(call_ids) != sorted(result_ids), "Each tool call must be followed by its result.")


def check_schema(schema):
    refuse_if(
        schema.get("type") != "object" or schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"},
        "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.",
    )
    refuse_if("properties" not in schema, "object schema missing properties.")
    refuse_if(
        any(node.get("type") == "array" and "items" not in node for node in nodes(schema)),
        "array schema missing items.",
    )


def nodes(value):
    """Yield every object inside a JSON value."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from nodes(item)
