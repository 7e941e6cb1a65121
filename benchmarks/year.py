"""A year and a half of 100 routines, on a clock that jumps from slot to slot."""

import asyncio
import time

import psutil
import time_machine

from apx.daemon.prune import prune_daily
from apx.notices.outbox import Outbox
from apx.runs.runner import Runner
from apx.scheduler.scheduler import Scheduler
from apx.system.clock import HOUR
from apx.system.liveness import register_process
from benchmarks.harness import Line, untimed

SLOTS_A_DAY = 8
# The last thing to reach its limit is the record of usage, which is kept for 400 days.
FULL, LAST = 410, 540


@untimed
def year(site):
    """432,000 runs, half of them with a notice: the last day beside one on which everything is being pruned."""
    project = site.project()
    for number in range(100):
        keys = {"action": "message", "text": "Something to say. " * 5, "call": "never" if number % 2 else "always"}
        project.routine(f"r{number}", schedule="every 3h", **keys)
    with time_machine.travel(time.time()) as clock:
        site.ok("apply", project.folder)
        with site.workspace() as workspace:
            days = asyncio.run(_live(workspace, clock))
    for index, what in enumerate(("memory", "the ledger")):
        yield Line(
            f"100 routines: {what} on day {LAST}", days[-1][index], "MiB", days[FULL - 1][index], f"day {FULL}", 1.05
        )


async def _live(workspace, clock):
    days = []
    with register_process(workspace.home) as me:
        runner, outbox = Runner(workspace, me.name, resident=True), Outbox(workspace, me.name)
        scheduler = Scheduler(runner)
        for _ in range(LAST):
            for _ in range(SLOTS_A_DAY):
                clock.shift(3 * HOUR)
                await scheduler.step()
                while runner.active:
                    await asyncio.wait([active.task for active in runner.active.values()])
                    await scheduler.step()
                await outbox.step()
            await prune_daily(workspace)
            days.append((psutil.Process().memory_info().rss / 2**20, workspace.home.ledger_file.stat().st_size / 2**20))
    return days


BENCHMARKS = (year,)
