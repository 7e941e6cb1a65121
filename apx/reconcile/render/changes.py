"""A change in words: the lines that a person reviews."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from apx import schedule
from apx.reconcile.loader import LoadedProject
from apx.reconcile.plan import Change, ResourceKind
from apx.reconcile.render.lines import changed_lines
from apx.schedule.rules import format_rules
from apx.spec.interpolation import is_literal_credential
from apx.spec.sources import SOURCES
from apx.system.secrets import REDACTED
from apx.system.text import escape_controls
from apx.timetable.format import describe_after, describe_timing, describe_triggers

# Keys that decide what executes, or what an agent may reach. They are always shown whole.
_SENSITIVE_KEYS = (
    "buttons",
    "attach",
    *SOURCES,
    "pre",
    "command",
    "post",
    "env",
    "tools",
    "webhook",
    "args",
    "url",
    "headers",
    "cwd",
)
_DEFAULTS = {
    "after.when": "succeeded",
    "enabled": True,
    "schedule": "manual",
    "action": "agent",
    "call": "always",
    "anchor": False,
    "alert": True,
}


class DescribedChange(NamedTuple):
    """A change together with the text that describes it."""

    change: Change
    headline: str
    details: Sequence[str]
    forecast: str = ""
    notes: Sequence[str] = ()
    replay: Sequence[str] = ()
    """What a replay found, if one was asked for."""


def describe_changes(changes: Iterable[Change], loaded: LoadedProject) -> list[DescribedChange]:
    """Describe changes as far as is possible without this machine's ledger and config."""
    return [_describe_change(change, loaded) for change in changes]


def _describe_change(change: Change, loaded: LoadedProject) -> DescribedChange:
    if change.after is None:
        return DescribedChange(change, "", ())
    if change.kind in (ResourceKind.ROUTINE, ResourceKind.SERVER):
        before, after = _flat_keys(change.before), _flat_keys(change.after)
        is_new_routine = change.kind is ResourceKind.ROUTINE and not change.before
        headline = _describe_schedule(after) if is_new_routine else ""
        return DescribedChange(change, headline, _details(change, before, after), notes=_sandbox_notes(change))
    hashes = " → ".join(digest[:16] for digest in (change.before, change.after) if digest)
    if change.kind is ResourceKind.SCRIPT:
        return DescribedChange(change, hashes, ())
    from apx.extensions.describe import describe_package

    return DescribedChange(change, hashes, describe_package(loaded.packages[change.id]))


def _sandbox_notes(change: Change) -> list[str]:
    if change.kind is not ResourceKind.SERVER or not change.after:
        return []
    from apx.spec.servers import Server

    return _visible_lines(Server.model_validate_json(change.after).sandbox_notes)


def _describe_schedule(keys: dict[str, Any]) -> str:
    rules = format_rules(keys.get("between"), keys.get("except", ()), keys.get("until"))
    after = describe_after(keys.get("after.routine"), keys.get("after.when"))
    triggers = describe_triggers(after, has_files="files" in keys)
    text = describe_timing(schedule.describe_schedule(keys.get("schedule", "manual")), rules, triggers)
    if not keys.get("enabled", True):
        text += ", off"
    return text


def _details(change: Change, before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    if not change.before:
        return _visible_lines([_format_entry(key, value) for key, value in after.items()])
    if change.kind is ResourceKind.SERVER:
        key_names = list(after)
    else:
        key_names = [key for key in after if _is_sensitive(key) or key == "runs_on"]
    entries = list(_changed_keys(before, after))
    old_labels, new_labels = _shared_button_labels(before, after), _shared_button_labels(after, before)
    if old_labels != new_labels:
        entries.append(f"order of buttons: {old_labels} → {new_labels}")
    # Turning a routine on, or handing it to another machine, starts commands that this change does not touch.
    if any(before.get(key) != after.get(key) for key in ("enabled", "runs_on")):
        entries += [_format_entry(key, after[key]) for key in key_names if before.get(key) == after[key]]
    return _visible_lines(entries)


def _shared_button_labels(keys: dict[str, Any], other: dict[str, Any]) -> str:
    return ", ".join(key.removeprefix("buttons.") for key in keys if key.startswith("buttons.") and key in other)


def _visible_lines(entries: Sequence[str]) -> list[str]:
    if not entries:
        return []
    return escape_controls("\n".join(entries)).split("\n")


def _changed_keys(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    for key in after | before:
        default = _DEFAULTS.get(key)
        old, new = before.get(key, default), after.get(key, default)
        if old == new:
            continue
        old, new = _format_value(key, old), _format_value(key, new)
        if old != new and old.strip() == new.strip():
            yield f"{key}: only the white space at its start or end differs"
        elif any("\n" in text.strip() or len(text) > 60 for text in (old, new)):
            yield from _long_change(key, old, new)
        else:
            yield f"{key}: {old.strip()} → {new.strip()}"


def _long_change(key: str, old: str, new: str) -> Iterator[str]:
    """Format a change to a long value. A command is shown whole; of prose, only the lines that differ are."""
    if _is_sensitive(key):
        lines = changed_lines(old, "") + changed_lines("", new)
    else:
        lines = changed_lines(old, new)
    yield f"{key}:"
    yield from (f"  {line}" for line in lines)


def _format_entry(key: str, value: Any) -> str:
    text = _format_value(key, value).removesuffix("\n")
    if "\n" not in text:
        return f"{key}: {text}"
    return f"{key}:" + "".join(f"\n  | {line}" for line in text.split("\n"))


def _is_sensitive(key: str) -> bool:
    return key.partition(".")[0] in _SENSITIVE_KEYS


def _format_value(key: str, value: Any) -> str:
    if value is None:
        return "(not set)"
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    # A plan ends up in CI logs and pull requests.
    section, _, name = key.partition(".")
    if section in ("env", "headers") and is_literal_credential(name, value):
        return REDACTED
    return value


def _flat_keys(spec: str | None) -> dict[str, Any]:
    if not spec:
        return {}
    keys = json.loads(spec)
    # A server's file says `"sandbox": false`, which is stored as a section.
    if keys.get("sandbox") == {"enabled": False}:
        keys["sandbox"] = False
    return _flatten("", keys)


def _flatten(prefix: str, mapping: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in mapping.items():
        if isinstance(value, dict):
            flat |= _flatten(f"{prefix}{key}.", value)
        else:
            flat[prefix + key] = value
    return flat
