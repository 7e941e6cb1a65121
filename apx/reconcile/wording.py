"""A change in words: the lines that a person reviews."""

import difflib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from apx import schedule
from apx.reconcile.plan import Change, Kind
from apx.reconcile.reading import Reading
from apx.spec.variables import is_written_credential
from apx.system.secrets import MASKED
from apx.system.text import visible

# Keys that decide what executes, or what an agent may reach. They are always shown whole.
_POWERS = ("pre", "command", "post", "env", "tools", "webhook", "args", "url", "headers", "cwd")
_DEFAULTS = {"enabled": True, "schedule": "manual", "action": "agent", "call": "always", "anchor": False, "alert": True}


class Item(NamedTuple):
    change: Change
    headline: str
    details: Sequence[str]
    forecast: str = ""
    notes: Sequence[str] = ()


def in_words(changes: Iterable[Change], reading: Reading) -> list[Item]:
    """All that can be said without this machine's ledger and config."""
    return [_item(change, reading) for change in changes]


def every_key(spec: str) -> list[str]:
    return [visible(line) for key, value in _keys(spec).items() for line in _entry(key, value).split("\n")]


def script_edit(old: str | None, new: str | None) -> list[str]:
    """The lines that differ. Either text is None where the script is large or is not text."""
    if old is None or new is None:
        return []
    lines = list(difflib.unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm=""))[2:]
    return [visible(f"{line[0]} {line[1:]}") for line in lines if not line.startswith("@")]


def _item(change: Change, reading: Reading) -> Item:
    if change.after is None:
        return Item(change, "", ())
    if change.kind in (Kind.ROUTINE, Kind.SERVER):
        before, after = _keys(change.before), _keys(change.after)
        is_new_routine = change.kind is Kind.ROUTINE and not change.before
        return Item(change, _when(after) if is_new_routine else "", _details(change, before, after))
    hashes = " → ".join(digest[:16] for digest in (change.before, change.after) if digest)
    if change.kind is Kind.SCRIPT:
        return Item(change, hashes, ())
    from apx.extensions import declared

    return Item(change, hashes, declared.details(reading.packages[change.id]))


def _when(keys: dict[str, Any]) -> str:
    return schedule.in_words(keys.get("schedule", "manual")) + ("" if keys.get("enabled", True) else ", off")


def _details(change: Change, before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    lines = list(_changed(before, after)) if change.before else []
    # Turning a routine on, or handing it to another machine, starts commands that this change does not touch.
    if not change.before or any(before.get(key) != after.get(key) for key in ("enabled", "runs_on")):
        shown = after if change.kind is Kind.SERVER else [key for key in after if _is_power(key) or key == "runs_on"]
        lines += [_entry(key, after[key]) for key in shown if not change.before or before.get(key) == after[key]]
    return [visible(line) for entry in lines for line in entry.split("\n")]


def _changed(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    for key in after | before:
        old, new = (keys.get(key, _DEFAULTS.get(key)) for keys in (before, after))
        if old == new:
            continue
        old, new = _text(key, old), _text(key, new)
        if any("\n" in text.strip() or len(text) > 60 for text in (old, new)):
            yield from _long_change(key, old, new)
        else:
            yield f"{key}: {old.strip()} → {new.strip()}"


def _long_change(key: str, old: str, new: str) -> Iterator[str]:
    """A command is shown whole; of prose, only the lines that differ."""
    olds, news = old.removesuffix("\n").split("\n"), new.removesuffix("\n").split("\n")
    same = set() if _is_power(key) else set(olds) & set(news)
    yield f"{key}:"
    yield from (f"  - {line}" for line in olds if line not in same)
    yield from (f"  + {line}" for line in news if line not in same)


def _entry(key: str, value: Any) -> str:
    text = _text(key, value).removesuffix("\n")
    return f"{key}:" + "".join(f"\n  | {line}" for line in text.split("\n")) if "\n" in text else f"{key}: {text}"


def _is_power(key: str) -> bool:
    return key.partition(".")[0] in _POWERS


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str):
        return "(not set)" if value is None else json.dumps(value, ensure_ascii=False)
    # A plan ends up in CI logs and pull requests.
    return MASKED if key.startswith(("env.", "headers.")) and is_written_credential(key, value) else value


def _keys(spec: str | None) -> dict[str, Any]:
    return dict(_flattened("", json.loads(spec))) if spec else {}


def _flattened(prefix: str, mapping: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from _flattened(f"{prefix}{key}.", value)
        else:
            yield prefix + key, value
