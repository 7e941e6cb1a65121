"""What the owner can ask of runs from outside `apx serve`: run now, and cancel."""

import asyncio
import signal
import time
from collections.abc import Callable

from apx.errors import ApxError
from apx.ledger import projects, requests, routines, runs
from apx.ledger.routines import Applied
from apx.ledger.runs import Origin
from apx.ledger.steps import Step
from apx.notices.outbox import Outbox
from apx.runs.claiming import Claim
from apx.runs.finishing import CANCELLED, INTERRUPTED
from apx.runs.recovery import recover
from apx.runs.runner import Runner
from apx.system import presence, scripts
from apx.workspace import Workspace


async def run_now(workspace: Workspace, routine: Applied, show: Callable[[Step], None]) -> int:
    """In this process, whether or not the routine is on. Gives the run's id."""
    mask, loop = workspace.mask(), asyncio.get_running_loop()
    with presence.be_present(workspace.home) as me:
        runner, outbox = Runner(workspace, me.name), Outbox(workspace, me.name)
        claim = _claim(workspace, routine, me.name)
        task = runner.start(runner.prepare(claim, mask, show))
        me.listen(runner.honour_cancels)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, runner.active[claim.run_id].stop, CANCELLED)
        try:
            await task
            await outbox.flush()
        finally:
            await runner.close(INTERRUPTED)
            await outbox.close()
            workspace.nudge()
    return claim.run_id


def ask_to_run(workspace: Workspace, routine: Applied) -> None:
    """Run now, carried out by `apx serve`."""
    _require_ready(workspace, routine)
    with workspace.ledger.transaction():
        if not routines.idle(workspace.ledger, [routine.key]) or requests.count_waiting(workspace.ledger, routine.key):
            raise _already_running(routine)
        requests.add(workspace.ledger, routine.key, Origin.OWNER, time.time())
    workspace.nudge()


def cancel(workspace: Workspace, run_id: int) -> None:
    run = workspace.run(run_id)
    if run.finished is not None:
        raise ApxError(f"Run {run_id} has already ended.")
    runs.ask_to_cancel(workspace.ledger, run_id)
    if not presence.nudge(workspace.home, run.owner or ""):
        recover(workspace)


def _claim(workspace: Workspace, routine: Applied, owner: str) -> Claim:
    _require_ready(workspace, routine)
    with workspace.ledger.transaction():
        routine, project = (
            routines.by_key(workspace.ledger, routine.key),
            projects.by_key(workspace.ledger, routine.project_key),
        )
        if not (
            run_id := runs.claim(
                workspace.ledger, routine.key, None, Origin.OWNER, owner, project.revision, time.time()
            )
        ):
            raise _already_running(routine)
    return Claim(run_id, routine, project, Origin.OWNER)


def _require_ready(workspace: Workspace, routine: Applied) -> None:
    recover(workspace)
    if not (folder := workspace.project(routine.project).folder).is_dir():
        raise ApxError(f"{routine.project}'s folder, {folder}, is gone. If it has moved, run `apx apply` there.")
    if changed := scripts.changed(folder, routine.words, routine.scripts):
        raise ApxError(scripts.not_applied(changed))


def _already_running(routine: Applied) -> ApxError:
    return ApxError(
        f"{routine.address} is already running. See it with `apx runs`, or end it with `apx runs cancel RUN`."
    )
