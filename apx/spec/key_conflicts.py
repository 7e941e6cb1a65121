"""Keys of a routine file that are each valid, but do not fit together."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from apx.errors import Problem
from apx.spec.actions import ACTIONS, DEFAULT_ACTION, actions_accepting, forbidden_keys
from apx.spec.documents import Document
from apx.spec.fields import lower
from apx.spec.limits import MAX_PROBLEMS
from apx.spec.sources import SOURCES
from apx.spec.timing import calendar_problems
from apx.system.text import closest_match

_SOURCE_OPTIONS = {key for traits in SOURCES.values() for key in traits.keys}
_SOURCE_KEYS = {*SOURCES, *_SOURCE_OPTIONS}


def find_key_conflicts(document: Document, known_keys: Sequence[str]) -> list[Problem]:
    """Find keys that do not fit together. This runs outside the model so that a bad value does not hide them.

    A conflict that goes away once a misspelt key is mended is left out.
    """
    if not isinstance(document.data, dict):
        return []
    data = {key.lower(): value for key, value in document.data.items()}
    conflicts = list(_conflicts(document, data))
    if not conflicts:
        return []
    unknown = islice((key for key in data if key not in known_keys), MAX_PROBLEMS)
    mended = {closest_match(key, known_keys) or key: data[key] for key in unknown} | data
    remaining = set(_conflicts(document, mended))
    return [conflict for conflict in conflicts if conflict in remaining]


def _conflicts(document: Document, data: dict[str, Any]) -> Iterator[Problem]:
    yield from calendar_problems(document, data)
    action = lower(data.get("action", DEFAULT_ACTION))
    call = lower(data.get("call", "always"))
    if not isinstance(action, str) or action not in ACTIONS:
        return
    for key in sorted(forbidden_keys(action).intersection(data)):
        fitting = actions_accepting(key)[0]
        yield document.problem(
            (key,), f"`{key}` does not go with `action: {action}`: remove it, or set `action: {fitting}`."
        )
    required = ACTIONS[action].required_key
    if required and required not in data:
        yield document.problem((required,), f"`{required}` is missing: `action: {action}` needs it.")
    if not _SOURCE_KEYS.isdisjoint(data):
        yield from _source_problems(document, data)
    if call == "always":
        return
    calls_needing_pre = ["fails", "succeeds"]
    if data.keys().isdisjoint(("webhook", "after", *SOURCES)):
        calls_needing_pre += ["output", "changed", "new"]
    if "pre" not in data and call in calls_needing_pre:
        yield document.problem(("call",), f"`call: {call}` looks at the result of `pre`: add a `pre` command.")


def _source_problems(document: Document, data: dict[str, Any]) -> Iterator[Problem]:
    inputs = [key for key in data if key == "pre" or key in SOURCES]
    for key in inputs[1:]:
        yield document.problem((key,), f"`{key}` does not go with `{inputs[0]}`: a routine reads one or the other.")
    for key in sorted(data.keys() & _SOURCE_OPTIONS):
        owners = [name for name, traits in SOURCES.items() if key in traits.keys]
        if data.keys().isdisjoint(owners):
            yield document.problem((key,), f"`{key}` needs `{'` or `'.join(owners)}`.")
