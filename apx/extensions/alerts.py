"""What has gone wrong with an extension. Each kind is one alert, and is listed until the owner has dealt with it."""

import time
from typing import Literal

from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from apx.ledger.extensions import InstalledExtension
from apx.workspace import Workspace

ProblemKind = Literal["off", "plugin", "events"]


def record_problem(workspace: Workspace, extension: InstalledExtension, kind: ProblemKind, text: str) -> None:
    conditions.record(workspace.ledger, ConditionKind.EXTENSION, extension.key, kind, text=text, alert_at=time.time())


def clear_problems(workspace: Workspace, extension: InstalledExtension, kind: ProblemKind | None = None) -> None:
    subject = (extension.key, kind) if kind else (extension.key,)
    conditions.clear_all(workspace.ledger, ConditionKind.EXTENSION, *subject)


def note_caught_up(workspace: Workspace, extension: InstalledExtension) -> None:
    """End the problem of dropped events, which a trigger records, once the owner has been told of it."""
    if conditions.has_alerted(workspace.ledger, ConditionKind.EXTENSION, extension.key, "events"):
        clear_problems(workspace, extension, "events")


def problems_of(workspace: Workspace, extension: InstalledExtension) -> list[str]:
    return [each.text for each in conditions.active(workspace.ledger, ConditionKind.EXTENSION, extension.key)]
