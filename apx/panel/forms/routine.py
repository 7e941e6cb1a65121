"""Conversion of a routine to the editor's fields, and of submitted fields to the fewest edits of its file.

A field's name is the dotted key that it stands for.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from apx.errors import InvalidFileError
from apx.panel.request import FieldError
from apx.panel.templating import sanitize_text
from apx.reconcile.edit_routines import RoutineFile
from apx.spec.actions import actions_accepting
from apx.spec.documents.editor import Edits, edit
from apx.spec.limits import MAX_FILE_SIZE
from apx.spec.routine import Routine, Tools, Watch, load_routine
from apx.spec.timing import After
from apx.spec.validation import keys_of
from apx.system.secrets import REDACTED, Redactor

KeyPath = tuple[str, ...]

_NESTED = {"after": list(After.model_fields), "tools": list(Tools.model_fields), "watch": list(Watch.model_fields)}


def _field_names() -> Iterator[str]:
    for key in keys_of(Routine):
        if key in _NESTED:
            for inner in _NESTED[key]:
                yield f"{key}.{inner}"
        elif key != "enabled":
            yield key


FIELDS = list(_field_names())
_MULTILINE_FIELDS = {"feed", "description", "pre", "prompt", "text", "command", "post"}
_MAP_FIELDS = {"env", "headers", "buttons", "tools.commands"}
_LIST_FIELDS = {
    "except",
    "attach",
    "tools.ask",
    "files",
    "runs_on",
    "tools.read",
    "tools.write",
    "tools.fetch",
    "tools.servers",
    "tools.extensions",
}
_NUMBER_FIELDS = {"retries", "max_steps", "max_tokens", "daily_tokens"}


def actions_with(name: str) -> list[str]:
    """List the actions whose routines can have this field."""
    key = name.partition(".")[0]
    return actions_accepting(key)


def field_values(spec: Routine, redactor: Redactor) -> dict[str, str]:
    """Return each field's text, as the browser sends it back if it is left alone. A switch that is off is empty."""
    values = spec.model_dump(mode="json")
    return {name: _normalize(name, _as_text(_value_at(values, name.split(".")), redactor)) for name in FIELDS}


def edits_for(spec: Routine, submitted: Mapping[str, str], redactor: Redactor) -> Edits:
    """Return edits for the fields that differ from what was shown, and remove keys that the action cannot have."""
    before = field_values(spec, redactor)
    values = spec.model_dump(mode="json")
    edits = _after_edits(spec, submitted)
    for name in FIELDS:
        if name.startswith("after."):
            continue
        path = tuple(name.split("."))
        text = _normalize(name, submitted[name])
        if submitted["action"] not in actions_with(name):
            edits[path[:1]] = None
            continue
        old = _value_at(values, path)
        if isinstance(old, dict):
            for key, value in _changed_entries(name, old, before[name], text, redactor):
                edits[(*path, key)] = value
        elif text != before[name]:
            _reject_placeholder(name, text, old, redactor)
            if isinstance(old, bool):
                edits[path] = bool(text)
            else:
                edits[path] = _parse_value(name, text)
    return edits


def _after_edits(spec: Routine, submitted: Mapping[str, str]) -> dict[KeyPath, Any]:
    """Edit `after` whole, since a file may have it as an id or as a map."""
    routine_id = submitted["after.routine"].strip()
    has_failed = submitted["after.when"] == "failed"
    if not routine_id:
        return {("after",): None} if spec.after else {}
    if spec.after and (spec.after.routine, spec.after.when == "failed") == (routine_id, has_failed):
        return {}
    if has_failed:
        return {("after",): {"routine": routine_id, "when": "failed"}}
    return {("after",): routine_id}


def drop_noop_edits(file: RoutineFile, edits: Edits) -> Edits:
    """Drop the edits that only respell a value, such as `600s` for `10m`."""
    try:
        edited = edit(file.content, file.path, edits)
        before = load_routine(file.content, file.path).model_dump(mode="json")
        after = load_routine(edited, file.path).model_dump(mode="json")
    except InvalidFileError:
        return edits
    if before == after:
        return {}
    kept = {}
    for path, value in edits.items():
        if value is None or _value_at(before, path) != _value_at(after, path):
            kept[path] = value
    return kept


def edits_to_mapping(edits: Edits) -> dict[str, Any]:
    """Turn edits into the nested keys of a new file."""
    keys: dict[str, Any] = {}
    for (*parents, last), value in edits.items():
        if value is None:
            continue
        mapping = keys
        for parent in parents:
            mapping = mapping.setdefault(parent, {})
        mapping[last] = value
    return keys


def _value_at(values: Any, path: Sequence[str]) -> Any:
    for key in path:
        values = (values or {}).get(key)
    return values


def _as_text(value: Any, redactor: Redactor) -> str:
    if isinstance(value, bool):
        return "on" if value else ""
    if isinstance(value, dict):
        return "\n".join(f"{key}={_as_text(item, redactor)}".replace("\n", "\\n") for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(_as_text(item, redactor) for item in value)
    if value is None:
        return ""
    return sanitize_text(str(value), redactor)


def _normalize(name: str, text: str) -> str:
    if name in _MULTILINE_FIELDS or name in _MAP_FIELDS:
        return text.rstrip()
    return text.replace("\n", " ").strip()


def _parse_value(name: str, text: str) -> Any:
    if len(text.encode()) > MAX_FILE_SIZE:
        raise FieldError(name, f"This is too long: a routine's file can be {MAX_FILE_SIZE // 1024} KiB at most.")
    if name == "feed" and len(text.split()) > 1:
        return [address.removesuffix(",") for address in text.split()]
    if name in _LIST_FIELDS:
        return [part.strip() for part in text.split(",") if part.strip()] or None
    if name in _NUMBER_FIELDS and text.isdecimal() and len(text) < 20:
        return int(text)
    if "\n" in text:
        return f"{text}\n"
    return text or None


def _changed_entries(
    name: str, old: Mapping[str, str], before: str, after: str, redactor: Redactor
) -> Iterator[tuple[str, str | None]]:
    old_entries = _parse_entries(name, before)
    new_entries = _parse_entries(name, after)
    for key in old_entries:
        if key not in new_entries:
            yield key, None
    for key, value in new_entries.items():
        if value != old_entries.get(key):
            _reject_placeholder(name, value, list(old.values()), redactor)
            yield key, value


def _parse_entries(name: str, text: str) -> dict[str, str]:
    entries = {}
    for line in filter(str.strip, text.split("\n")):
        key, equals, value = map(str.strip, line.partition("="))
        is_valid_name = bool(key) and ("." not in key or name == "buttons")
        if not equals or not is_valid_name or key in entries:
            raise FieldError(name, f"`{line}` is not understood: write one `NAME=value` to a line, each name once.")
        entries[key] = value
    return entries


def _reject_placeholder(name: str, text: str, old: Any, redactor: Redactor) -> None:
    """Refuse text with the redaction placeholder in it, which would be saved over the secret that it hides."""
    if REDACTED in text and _as_text(old, redactor) != _as_text(old, Redactor([])):
        raise FieldError(
            name, f"`{REDACTED}` hides a secret's value, and cannot be saved. Take it out, or edit the file."
        )
