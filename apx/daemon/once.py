"""One pass of everything that `apx serve` does, for people who would rather use a timer."""

import asyncio
import logging
import time

from apx.daemon.config_reload import load_config_or_last_good, reload_config
from apx.daemon.heartbeat import Heartbeat
from apx.daemon.prune import prune_daily
from apx.daemon.stop import StopSignals, let_runs_finish
from apx.errors import ApxError, LedgerError
from apx.ledger import passes, projects
from apx.notices.outbox import Outbox
from apx.reconcile.apply import auto_apply
from apx.reconcile.remote.poller import sync
from apx.reconcile.remote.updates import update_ready
from apx.replies.listener import Listener
from apx.runs.outcome import INTERRUPTED
from apx.runs.recovery import recover
from apx.runs.runner import Runner
from apx.scheduler.arrivals import Arrivals
from apx.scheduler.scheduler import Scheduler
from apx.scheduler.sleep import wait_for_network
from apx.system.liveness import register_process
from apx.workspace import Workspace

log = logging.getLogger(__name__)


async def serve_once(workspace: Workspace) -> None:
    started = time.time()
    load_config_or_last_good(workspace)
    config_error = reload_config(workspace)
    recover(workspace)
    await wait_for_network(workspace.ledger)
    _reconcile(workspace)
    with register_process(workspace.home) as process:
        runner, outbox = Runner(workspace, process.name), Outbox(workspace, process.name)
        scheduler = Scheduler(runner, until=time.time())
        process.listen(runner.stop_cancelled_runs)
        work = asyncio.create_task(_run_what_is_due(scheduler, runner, outbox))
        signals = StopSignals()
        try:
            await asyncio.wait([work, signals.first], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                scheduler.is_stopped = True
                await let_runs_finish(runner, signals)
                await asyncio.wait([work, signals.second], return_when=asyncio.FIRST_COMPLETED)
                work.cancel()
        finally:
            scheduler.is_stopped = True
            await runner.close(INTERRUPTED)
            await outbox.close()
    if not signals.first.done():
        work.result()
        passes.record(workspace.ledger, started)
        await prune_daily(workspace)
        await Heartbeat(workspace, is_healthy=lambda: True).step()
    if config_error:
        raise config_error


def _reconcile(workspace: Workspace) -> None:
    for project in projects.list_all(workspace.ledger):
        try:
            if not project.remote:
                auto_apply(workspace, project)
            else:
                sync(workspace, project.key)
        except LedgerError:
            raise
        except (ApxError, OSError) as error:
            log.warning("%s: %s", project.name, error)


async def _run_what_is_due(scheduler: Scheduler, runner: Runner, outbox: Outbox) -> None:
    await Listener(runner.workspace).catch_up()
    await Arrivals(runner.workspace).step()
    await scheduler.step()
    while runner.active:
        await asyncio.wait([active.task for active in runner.active.values()], timeout=1)
        update_ready(runner.workspace)
        await scheduler.step()
        await outbox.step()
    if runner.writer.error:
        raise runner.writer.error
    await outbox.flush()
