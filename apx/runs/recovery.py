"""Closing the runs of processes that died."""

import time

from apx.ledger import routines
from apx.ledger.runs import RunRecord
from apx.runs.context import run_tag
from apx.runs.outcome import INTERRUPTED, record_end
from apx.runs.results import failed
from apx.spec.routine import Routine
from apx.system.orphans import kill_group_started_at, kill_tagged
from apx.workspace import Workspace


def recover(workspace: Workspace) -> None:
    """Record the runs of dead processes as interrupted, and kill what they left running. They are not run again."""
    dead = workspace.orphans()
    if not dead:
        return
    kill_tagged({run_tag(run.owner or "", run.id) for run in dead})
    for run in dead:
        if run.process and run.process_started:
            kill_group_started_at(run.process, run.process_started)
        if (workspace.home.server_scratch / str(run.id)).exists():
            from apx.agents.mcp import leftovers

            leftovers.clean_up(workspace, leftovers.scratch_folder(workspace.home, run.id))
    with workspace.ledger.transaction():
        for run in dead:
            _record_interrupted(workspace, run)


def _record_interrupted(workspace: Workspace, run: RunRecord) -> None:
    routine = routines.by_key(workspace.ledger, run.routine_key)
    spec = Routine.model_validate_json(routine.spec)
    result = failed(INTERRUPTED)
    record_end(workspace, run.id, routine, spec, result, acted=False, started=run.started, now=time.time())
