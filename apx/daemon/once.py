"""One pass of everything that `apx serve` does, for people who would rather use a timer."""

import asyncio
import logging
import signal
import time

from apx.daemon.heartbeat import Heartbeat
from apx.daemon.housekeeping import keep_house
from apx.errors import ApxError, LedgerError
from apx.ledger import projects
from apx.notices.outbox import Outbox
from apx.reconcile.applying import apply_unattended
from apx.reconcile.following import catch_up
from apx.runs.dispatch import Dispatcher
from apx.runs.finishing import INTERRUPTED
from apx.runs.recovery import recover
from apx.runs.runner import Runner
from apx.system.presence import be_present
from apx.workspace import Workspace

log = logging.getLogger(__name__)


async def serve_once(workspace: Workspace) -> None:
    recover(workspace)
    _reconcile(workspace)
    with be_present(workspace.home) as process:
        runner, outbox = Runner(workspace, process.name), Outbox(workspace, process.name)
        scheduler = Dispatcher(runner, until=time.time())
        process.listen(runner.honour_cancels)
        work = asyncio.create_task(_run_what_is_due(scheduler, runner, outbox))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, work.cancel)
        try:
            await asyncio.wait([work])
        finally:
            scheduler.is_stopped = True
            await runner.close(INTERRUPTED)
            await outbox.close()
    if not work.cancelled():
        work.result()
        await keep_house(workspace)
        await Heartbeat(workspace, is_healthy=lambda: True).step()


def _reconcile(workspace: Workspace) -> None:
    for project in projects.every(workspace.ledger):
        try:
            if not project.remote:
                apply_unattended(workspace, project)
            elif not project.manual:
                catch_up(workspace, project.key)
        except LedgerError:
            raise
        except (ApxError, OSError) as error:
            log.warning("%s: %s", project.name, error)


async def _run_what_is_due(scheduler: Dispatcher, runner: Runner, outbox: Outbox) -> None:
    await scheduler.step()
    while runner.active:
        await asyncio.wait([active.task for active in runner.active.values()], timeout=1)
        await scheduler.step()
        await outbox.step()
    if runner.keeper.trouble:
        raise runner.keeper.trouble
    await outbox.flush()
