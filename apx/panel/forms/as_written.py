"""Giving the form's values the shapes that the routine's file has, so that an edit changes no more than it must."""

from typing import Any

from apx import schedule
from apx.reconcile.edit_routines import RoutineFile
from apx.spec.documents import read_document
from apx.spec.documents.editor import Edits, value_at
from apx.system.clock import MINUTE


def as_written(file: RoutineFile, edits: Edits) -> Edits:
    data = read_document(file.content, file.path).data
    return {path: _shaped_like(value_at(data, path), path, value) for path, value in edits.items()}


def _shaped_like(written: Any, path: tuple[str, ...], value: Any) -> Any:
    if path == ("schedule",) and isinstance(written, dict) and isinstance(value, str):
        return _schedule_map(written, value) or value
    if isinstance(written, str) and isinstance(value, list) and path != ("schedule",):
        return ", ".join(value)
    if isinstance(written, str) and isinstance(value, str):
        # A field does not show how its text ends.
        return value.rstrip() + written[len(written.rstrip()) :]
    return value


def _schedule_map(written: dict[str, Any], text: str) -> dict[str, Any] | None:
    """Write a schedule as a map like the file's, if it is still of that kind."""
    kind = value_at(written, ("kind",))
    parsed = schedule.parse(text)
    match str(kind).lower():
        case "cron" if isinstance(parsed, schedule.Cron) and not text[0].isalpha():
            return {"kind": kind, "cron": text}
        case "every" if isinstance(parsed, schedule.Interval) and not parsed.seconds % MINUTE:
            return {"kind": kind, "minutes": parsed.seconds // MINUTE}
        case "once" if isinstance(parsed, schedule.Once):
            separator = "T" if "T" in str(value_at(written, ("at",))) else " "
            return {"kind": kind, "at": text.removeprefix("once at ").replace(" ", separator)}
    return None
