"""Where each applied routine stands in its schedule: storing next slots, and finding those that are due."""

import json
from collections.abc import Iterable
from functools import cache

from apx.ledger import Ledger
from apx.ledger.routines import NOT_RUNNING, AppliedRoutine, select


def mark_for_replanning(ledger: Ledger, *, project_key: int | None = None, due_after: float = 0) -> None:
    """Mark routines to be planned again, other than those with a slot due by `due_after`."""
    sql = """UPDATE routines SET planned = 9e999
        WHERE NOT removed AND project_key = ifnull(?, project_key) AND ifnull(next_slot, 9e999) > ?"""
    ledger.execute(sql, project_key, due_after)


def planned_after(ledger: Ledger, moment: float) -> list[AppliedRoutine]:
    """Return the routines that are marked to be planned, or were planned by a clock that has since gone back."""
    return select(ledger, "WHERE planned > ?", moment)


def any_planned_after(ledger: Ledger, moment: float) -> bool:
    return bool(ledger.value("SELECT 1 FROM routines WHERE planned > ? LIMIT 1", moment))


def set_next_slots(ledger: Ledger, slots: Iterable[tuple[float | None, float | None, int]], now: float) -> None:
    """Store routines' next slots. Each item is a slot, its offset from UTC, and its routine's key."""
    sql = "UPDATE routines SET next_slot = ?, next_offset = ?, planned = ? WHERE key = ?"
    ledger.execute_many(sql, ((slot, offset, now, key) for slot, offset, key in slots))


def set_last_slot(ledger: Ledger, key: int, slot: float, offset: float) -> None:
    ledger.execute("UPDATE routines SET last_slot = ?, last_offset = ? WHERE key = ?", slot, offset, key)


def overdue(ledger: Ledger, now: float) -> list[AppliedRoutine]:
    """Return every routine that has a slot due, whether or not it can start."""
    return select(ledger, "WHERE next_slot <= ?", now)


def due(
    ledger: Ledger, now: float, actions: Iterable[str], but_not: Iterable[int], limit: int, *, remote: bool = False
) -> list[AppliedRoutine]:
    """Return the routines that are due, the most overdue first, less any that is running or awaits an update.

    `remote` chooses between those that have a remote source and all the others.
    """
    has_source = f"{_remote_source()} IS {'NOT NULL' if remote else 'NULL'}"
    return select(
        ledger,
        f"""WHERE next_slot <= ? AND {_has_action(actions)} AND {has_source}
        AND r.key NOT IN (SELECT value FROM json_each(?)) AND {NOT_RUNNING}
        AND project_key NOT IN pending_updates ORDER BY next_slot LIMIT ?""",
        now,
        json.dumps(list(but_not)),
        limit,
    )


def ungated_agents(ledger: Ledger, after: float, until: float, limit: int) -> list[AppliedRoutine]:
    """Return the agent routines whose next slot is in this span and has no gate to pass, the soonest first."""
    from apx.spec.actions import MODEL_ACTIONS

    return select(
        ledger,
        f"""WHERE {_has_action(MODEL_ACTIONS)} AND action = 'agent' AND next_slot > ? AND next_slot <= ?
        AND {_remote_source()} IS NULL AND ifnull(json_extract(spec, '$.call'), 'always') = 'always'
        ORDER BY next_slot LIMIT ?""",
        after,
        until,
        limit,
    )


def first_slot_after(ledger: Ledger, moment: float) -> float | None:
    slot: float | None = ledger.value("SELECT min(next_slot) FROM routines WHERE next_slot > ?", moment)
    return slot


def _has_action(actions: Iterable[str]) -> str:
    """Return the SQL that picks these actions. To use `models_by_next_slot`, SQLite needs them spelled out."""
    return "action IN ({})".format(", ".join(f"'{action}'" for action in actions))


@cache
def _remote_source() -> str:
    """Return the SQL for a routine's remote source. The index `remote_by_next_slot` has the same expression."""
    from apx.spec.sources import REMOTE_SOURCES

    return "coalesce({})".format(", ".join(f"json_extract(spec, '$.{name}')" for name in REMOTE_SOURCES))
