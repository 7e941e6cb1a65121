"""Pruning the ledger once a day."""

import time

from apx.ledger import history, notices, requests, runs, script_texts, settings, usage
from apx.system.clock import DAY
from apx.workspace import Workspace

_SUBJECTS = (runs, requests, history, usage, notices, script_texts)


async def keep_house(workspace: Workspace) -> float:
    now, last = time.time(), float(settings.get(workspace.ledger, "pruned") or 0)
    if 0 <= now - last < DAY:
        return last + DAY
    await workspace.aside(lambda aside: prune(aside, now))
    return now + DAY


def prune(workspace: Workspace, now: float) -> None:
    for subject in _SUBJECTS:
        subject.prune(workspace.ledger, now)
    settings.put(workspace.ledger, "pruned", str(now))
