"""What the owner can ask of runs from outside `apx serve`: run now, retry, and cancel."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable

from apx.agents.checkouts import require_runnable
from apx.errors import ApxError
from apx.ledger import clones, projects, requests, routines, runs
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin
from apx.ledger.steps import Step
from apx.notices.outbox import Outbox
from apx.reconcile.remote.updates import blocking_runs, describe_wait, update_folder, update_ready
from apx.runs.context import RunClaim
from apx.runs.outcome import CANCELLED, INTERRUPTED
from apx.runs.recovery import recover
from apx.runs.runner import Runner
from apx.system import liveness
from apx.system.orphans import RUN_TAG
from apx.system.secrets import Redactor
from apx.workspace import Workspace

log = logging.getLogger(__name__)

_UPDATE_POLL_INTERVAL = 0.25
_MAX_SUGGESTED_RUNS = 10


async def run_now(
    workspace: Workspace, routine: AppliedRoutine, show: Callable[[Step], None], retry_of: int | None = None
) -> int:
    """Run the routine in this process, whether or not it is on, and return the run's id.

    With `retry_of`, it gets the input that the run with that id did not deal with.
    """
    redact = workspace.redactor()
    with liveness.register_process(workspace.home) as process:
        claim = await _claim_once_updated(workspace, routine, process.name, retry_of)
        await run_claimed(workspace, process, claim, redact, show)
    return claim.run_id


async def run_claimed(
    workspace: Workspace,
    process: liveness.ProcessRegistration,
    claim: RunClaim,
    redact: Redactor,
    show: Callable[[Step], None] = lambda step: None,
) -> None:
    """Carry out a run that this process has claimed, and deliver its notices."""
    runner, outbox = Runner(workspace, process.name), Outbox(workspace, process.name)
    task = runner.start(runner.prepare(claim, redact, show))
    process.listen(runner.stop_cancelled_runs)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, runner.active[claim.run_id].stop, CANCELLED)
    try:
        await task
        update_ready(workspace)
        await outbox.flush()
    finally:
        await runner.close(INTERRUPTED)
        await outbox.close()
        workspace.wake_daemon()


def enqueue_run(
    workspace: Workspace, routine: AppliedRoutine, chat: str | None = None, retry_of: int | None = None
) -> None:
    """Queue a "Run now" request for `apx serve` to carry out. The channel `chat` is told how the run ends."""
    update_folder(workspace, workspace.project(routine.project))
    _require_ready(workspace, routine)
    with workspace.ledger.transaction():
        is_idle = bool(routines.idle(workspace.ledger, [routine.key]))
        if not is_idle or requests.count_waiting(workspace.ledger, routine.key):
            raise _already_running(routine)
        if retry_of:
            requests.queue_again(workspace.ledger, kept_request(workspace, retry_of))
            return
        request_id = requests.add(workspace.ledger, routine.key, Origin.OWNER, time.time())
        if chat:
            requests.record_chat(workspace.ledger, request_id, chat)


def cancel(workspace: Workspace, run_id: int) -> None:
    """Ask the process that owns a run to stop it, or close the run here if that process is dead."""
    run = workspace.run(run_id)
    if run.finished is not None:
        raise ApxError(f"Run {run_id} has already ended.")
    runs.request_cancel(workspace.ledger, run_id)
    if not liveness.wake(workspace.home, run.owner or ""):
        recover(workspace)


async def _claim_once_updated(
    workspace: Workspace, routine: AppliedRoutine, owner: str, retry_of: int | None
) -> RunClaim:
    """Claim a run, after waiting for a followed project's pending update."""
    has_said_why = False
    while True:
        recover(workspace)
        project = workspace.project(routine.project)
        update_folder(workspace, project)
        claim = _claim(workspace, routines.by_key(workspace.ledger, routine.key), owner, retry_of)
        if claim:
            return claim
        under_way = blocking_runs(workspace, project)
        if under_way and RUN_TAG in os.environ:
            # This command is part of a run, which may be the one that the update waits for.
            raise ApxError(describe_wait(project, under_way))
        if under_way and not has_said_why:
            log.warning("%s", describe_wait(project, under_way))
            has_said_why = True
        await asyncio.sleep(_UPDATE_POLL_INTERVAL)


def _claim(workspace: Workspace, routine: AppliedRoutine, owner: str, retry_of: int | None) -> RunClaim | None:
    """Claim a run, or return None if its project has an update pending."""
    if routine.removed:
        raise ApxError(f"{routine.address} has been removed.")
    if not routines.idle(workspace.ledger, [routine.key]):
        raise _already_running(routine)
    _require_ready(workspace, routine)
    with workspace.ledger.transaction():
        if routine.project_key in clones.pending(workspace.ledger):
            return None
        project = projects.by_key(workspace.ledger, routine.project_key)
        routine = routines.by_key(workspace.ledger, routine.key)
        run_id = runs.claim(workspace.ledger, routine.key, None, Origin.OWNER, owner, project.revision, time.time())
        if not run_id:
            raise _already_running(routine)
        body = None
        if retry_of:
            body = requests.take(workspace.ledger, kept_request(workspace, retry_of), run_id)
    return RunClaim(run_id, routine, project, Origin.OWNER, body=body)


def kept_request(workspace: Workspace, run_id: int) -> int:
    """Return the id of the request that a retry of this run would carry out."""
    request_id = requests.kept_for(workspace.ledger, run_id)
    if request_id is not None:
        return request_id
    advice = "To run the routine afresh, use `apx routines run`."
    others = requests.retryable_runs(workspace.ledger, workspace.run(run_id).routine_key, _MAX_SUGGESTED_RUNS)
    if others:
        advice = f"The routine's latest runs that can be retried: {', '.join(map(str, others))}."
    raise ApxError(
        f"Run {run_id} has no input to retry. apx keeps what a webhook or `after` gave a run for 30 days, unless "
        f"that run succeeded or a later one has taken it over. {advice}"
    )


def _require_ready(workspace: Workspace, routine: AppliedRoutine) -> None:
    recover(workspace)
    if routine.project_key in clones.pending(workspace.ledger):
        # Its files are checked once they are there.
        return
    project = workspace.project(routine.project)
    folder = project.folder
    if not folder.is_dir():
        raise ApxError(f"{routine.project}'s folder, {folder}, is gone. If it has moved, run `apx apply` there.")
    require_runnable(workspace, project, routine)


def _already_running(routine: AppliedRoutine) -> ApxError:
    return ApxError(
        f"{routine.address} is already running. See it with `apx runs`, or end it with `apx runs cancel RUN`."
    )
