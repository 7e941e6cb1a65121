"""Pruning the ledger and the service's log once a day."""

import contextlib
import os
import shutil
import time
from pathlib import Path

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

_MAX_LOG_BYTES = 5 * 1024 * 1024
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
    _rotate(workspace.home.state / "serve.log")


def _rotate(log: Path) -> None:
    """Set a long log aside, if there is one. launchd opened it for appending, so it is emptied in place."""
    with contextlib.suppress(OSError):
        if log.stat().st_size > _MAX_LOG_BYTES:
            shutil.copy(log, f"{log}.1")
            os.truncate(log, 0)
