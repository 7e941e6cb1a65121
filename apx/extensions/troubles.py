"""What has gone wrong with an extension. Each kind is one alert, and is listed until the owner has dealt with it."""

import time
from typing import Literal

from apx.ledger import conditions
from apx.ledger.extensions import Installed
from apx.workspace import Workspace

Kind = Literal["off", "plugin"]


def note(workspace: Workspace, extension: Installed, kind: Kind, text: str) -> None:
    conditions.note(workspace.ledger, _condition_prefix(extension) + kind, text, time.time())


def clear(workspace: Workspace, extension: Installed, kind: Kind | Literal[""] = "") -> None:
    for key in conditions.starting_with(workspace.ledger, _condition_prefix(extension) + kind):
        conditions.clear(workspace.ledger, key)


def of(workspace: Workspace, extension: Installed) -> list[str]:
    return list(conditions.starting_with(workspace.ledger, _condition_prefix(extension)).values())


def _condition_prefix(extension: Installed) -> str:
    return f"extension:{extension.key}:"
