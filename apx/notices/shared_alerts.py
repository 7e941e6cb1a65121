"""Letting one alert stand for all that waits on the state of a project's checkout."""

from collections.abc import Collection

from apx.ledger import Ledger, conditions, routines
from apx.ledger.conditions import ConditionKind
from apx.ledger.holds import HoldKind


def covered_by_another(ledger: Ledger, due: Collection[str]) -> set[str]:
    """Return the keys of the due conditions that another one's alert speaks for, be it sent already or due now.

    A routine that waits for its script speaks for the project's others, and for the hold on its branch. The hold
    speaks for nothing, since it does not say that work has stopped.
    """
    waits = conditions.active(ledger, ConditionKind.SCRIPT)
    waiting = routines.by_keys(ledger, [wait.routine_key for wait in waits if wait.routine_key])
    project_of = {conditions.key_of(ConditionKind.SCRIPT, each.key): each.project_key for each in waiting}
    told = {
        each.project_key
        for each in waiting
        if conditions.key_of(ConditionKind.SCRIPT, each.key) not in due
        and conditions.has_alerted(ledger, ConditionKind.SCRIPT, each.key)
    }
    covered = set()
    for key in sorted(project_of.keys() & due):
        if project_of[key] in told:
            covered.add(key)
        told.add(project_of[key])
    for foreign in conditions.active(ledger, ConditionKind.FOREIGN):
        if foreign.project_key and conditions.has_alerted(ledger, ConditionKind.FOREIGN, foreign.project_key):
            told.add(foreign.project_key)
    holds = {conditions.key_of(ConditionKind.HELD, project_key, HoldKind.GIT) for project_key in told}
    return covered | holds.intersection(due)


def alert_text(key: str, text: str) -> str:
    """Return a condition's text, with what else its alert stands for."""
    if key.startswith(f"{ConditionKind.SCRIPT}:"):
        return f"{text}\nUntil then, the project's other routines with edited scripts wait too, with no further alert."
    return text
