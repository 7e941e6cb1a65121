"""Working on values of the kinds that JSON has."""

import json
from collections.abc import Callable
from typing import Any


def map_strings(change: Callable[[str], str], value: Any) -> Any:
    """Return a copy of a value with each string in it changed, at any depth. Keys stay as they are."""
    if isinstance(value, dict):
        return {key: map_strings(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(change, item) for item in value]
    if isinstance(value, str):
        return change(value)
    return value


def parse_if_json(text: str) -> object:
    """Return the value that a text holds as JSON, or else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
