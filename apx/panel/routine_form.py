"""A routine as the editor's fields hold it, and the fewest edits that make its file say what they say.

A field's name is the dotted key that it stands for.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from apx.errors import InvalidFileError
from apx.panel.rendering import fit_to_show
from apx.panel.visits import FieldError
from apx.reconcile.edits import RoutineFile
from apx.spec.editing import Edits, edit
from apx.spec.limits import LARGEST_FILE
from apx.spec.routine import MISFIT_KEYS, Routine, Tools, Watch, load_routine
from apx.system.secrets import MASKED, Mask

KeyPath = tuple[str, ...]

_NESTED = {"tools": list(Tools.model_fields), "watch": list(Watch.model_fields)}
FIELDS = [
    name
    for key in Routine.model_fields
    for name in ([f"{key}.{inner}" for inner in _NESTED[key]] if key in _NESTED else [key])
    if name != "enabled"
]
_SEVERAL_LINES = {"description", "pre", "prompt", "text", "command", "post"}
_LISTS = {"runs_on", "tools.read", "tools.write", "tools.fetch", "tools.servers"}
_NUMBERS = {"retries", "max_steps", "max_tokens"}


def actions_with(name: str) -> list[str]:
    """The actions whose routines can have this field."""
    key = name.partition(".")[0]
    return [action for action, misfits in MISFIT_KEYS.items() if key not in misfits]


def shown(spec: Routine, mask: Mask) -> dict[str, str]:
    """Each field's text, as the browser will send it back if it is left alone. A switch that is off is empty."""
    values = spec.model_dump(mode="json")
    return {name: _tidy(name, _as_text(_at(values, name), mask)) for name in FIELDS}


def edits_for(spec: Routine, typed: Mapping[str, str], mask: Mask) -> Edits:
    """For the fields that differ from what was shown, and the keys that a new action has no place for."""
    before, values = shown(spec, mask), spec.model_dump(mode="json")
    edits: dict[KeyPath, Any] = {}
    for name in FIELDS:
        path, text = tuple(name.split(".")), _tidy(name, typed[name])
        if typed["action"] not in actions_with(name):
            edits[path[:1]] = None
        elif isinstance(old := _at(values, name), dict):
            edits |= {(*path, key): value for key, value in _changed_entries(name, old, before[name], text, mask)}
        elif text != before[name]:
            _require_no_mask(name, text, old, mask)
            edits[path] = bool(text) if isinstance(old, bool) else _as_value(name, text)
    return edits


def that_matter(file: RoutineFile, edits: Edits) -> Edits:
    """Without those that only respell a value, as `600s` does `10m`."""
    try:
        before, after = (
            load_routine(content, file.path).model_dump(mode="json")
            for content in (file.content, edit(file.content, file.path, edits))
        )
    except InvalidFileError:
        return edits
    if before == after:
        return {}
    return {
        path: value
        for path, value in edits.items()
        if value is None or _at(before, ".".join(path)) != _at(after, ".".join(path))
    }


def as_keys(edits: Edits) -> dict[str, Any]:
    """For a new file."""
    keys: dict[str, Any] = {}
    for (*outer, last), value in edits.items():
        if value is not None:
            reduce(lambda inner, key: inner.setdefault(key, {}), outer, keys)[last] = value
    return keys


def _at(values: Any, name: str) -> Any:
    return reduce(dict.get, name.split("."), values)


def _as_text(value: Any, mask: Mask) -> str:
    if isinstance(value, bool):
        return "on" if value else ""
    if isinstance(value, dict):
        return "\n".join(f"{key}={_as_text(item, mask)}".replace("\n", "\\n") for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(_as_text(item, mask) for item in value)
    return "" if value is None else fit_to_show(str(value), mask)


def _tidy(name: str, text: str) -> str:
    if name in (*_SEVERAL_LINES, "env", "tools.commands"):
        return text.rstrip()
    return text.replace("\n", " ").strip()


def _as_value(name: str, text: str) -> Any:
    if len(text.encode()) > LARGEST_FILE:
        raise FieldError(name, f"This is too long: a routine's file can be {LARGEST_FILE // 1024} KiB at most.")
    if name in _LISTS:
        return [part.strip() for part in text.split(",") if part.strip()] or None
    if name in _NUMBERS and text.isdecimal() and len(text) < 20:
        return int(text)
    return f"{text}\n" if "\n" in text else text or None


def _changed_entries(
    name: str, old: Mapping[str, str], before: str, after: str, mask: Mask
) -> Iterator[tuple[str, str | None]]:
    was, now = _entries(name, before), _entries(name, after)
    yield from ((key, None) for key in was if key not in now)
    for key, value in now.items():
        if value != was.get(key):
            _require_no_mask(name, value, list(old.values()), mask)
            yield key, value


def _entries(name: str, text: str) -> dict[str, str]:
    entries = {}
    for line in filter(str.strip, text.split("\n")):
        key, equals, value = map(str.strip, line.partition("="))
        if not equals or not key or "." in key or key in entries:
            raise FieldError(name, f"`{line}` is not understood: write one `NAME=value` to a line, each name once.")
        entries[key] = value
    return entries


def _require_no_mask(name: str, text: str, old: Any, mask: Mask) -> None:
    """Saving the mask would put its word in place of the value that it hides."""
    if MASKED in text and _as_text(old, mask) != _as_text(old, Mask([])):
        raise FieldError(
            name, f"`{MASKED}` hides a secret's value, and cannot be saved. Take it out, or edit the file."
        )
