"""Stopping the runs that are under way when a checkout that they use turns foreign."""

import asyncio
import contextlib
from collections.abc import Mapping
from functools import cache

from apx.agents.checkouts import find_foreign
from apx.errors import ApxError
from apx.runs.task import RunTask
from apx.trust.checkout import why_foreign

# A look costs one small read of each checkout, and commands and servers can see the new files until the next.
_INTERVAL = 0.1


async def stop_foreign_runs(active: Mapping[int, RunTask]) -> None:
    """Watch the runs' checkouts until no run is left."""
    while active:
        await asyncio.sleep(_INTERVAL)
        judge = cache(why_foreign)
        for task in list(active.values()):
            run = task.run
            # The ledger may be busy, and is asked again at the next look.
            with contextlib.suppress(ApxError):
                foreign = find_foreign(run.workspace, run.project, run.routine, judge)
                if foreign:
                    task.stop(f"It was stopped, because {foreign.refusal}")
