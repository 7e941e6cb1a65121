"""What has gone wrong with an extension. Each kind is one alert, and is listed until the owner has dealt with it."""

import time
from typing import Literal

from apx.ledger import conditions
from apx.ledger.extensions import InstalledExtension
from apx.workspace import Workspace

ProblemKind = Literal["off", "plugin"]


def record_problem(workspace: Workspace, extension: InstalledExtension, kind: ProblemKind, text: str) -> None:
    conditions.record(workspace.ledger, _condition_prefix(extension) + kind, text, time.time())


def clear_problems(workspace: Workspace, extension: InstalledExtension, kind: ProblemKind | Literal[""] = "") -> None:
    for key in conditions.starting_with(workspace.ledger, _condition_prefix(extension) + kind):
        conditions.clear(workspace.ledger, key)


def problems_of(workspace: Workspace, extension: InstalledExtension) -> list[str]:
    return list(conditions.starting_with(workspace.ledger, _condition_prefix(extension)).values())


def _condition_prefix(extension: InstalledExtension) -> str:
    return f"extension:{extension.key}:"
