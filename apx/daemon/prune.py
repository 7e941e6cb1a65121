"""Pruning the ledger once a day."""

import time

from apx.ledger import (
    answers,
    attachments,
    chats,
    history,
    notices,
    requests,
    runs,
    script_texts,
    settings,
    shared_texts,
    usage,
)
from apx.system.clock import DAY
from apx.workspace import Workspace

_PRUNED_TABLES = (answers, attachments, chats, runs, requests, history, usage, notices, script_texts, shared_texts)


async def prune_daily(workspace: Workspace) -> float:
    """Prune the ledger unless that was done within the last day, and return when it is next due."""
    now = time.time()
    last = float(settings.get(workspace.ledger, "pruned") or 0)
    if 0 <= now - last < DAY:
        return last + DAY
    await workspace.in_thread(lambda thread_workspace: prune(thread_workspace, now))
    return now + DAY


def prune(workspace: Workspace, now: float) -> None:
    for table in _PRUNED_TABLES:
        table.prune(workspace.ledger, now)
    settings.put(workspace.ledger, "pruned", str(now))
