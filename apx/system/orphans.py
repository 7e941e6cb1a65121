"""Killing the processes that a run left behind, and no others."""

import contextlib
import os
import signal
from collections.abc import Collection

from apx.system.process import signal_group

# Every process of a run inherits this variable. Unlike a process id, its value is never reused.
RUN_TAG = "APX_MARK"
# How far a process's recorded start may be from the one that the system reports.
_START_TIME_TOLERANCE = 2.0


def kill_tagged(marks: Collection[str], variable: str = RUN_TAG) -> None:
    """Kill each process that carries one of these tags, along with the group that it leads or belongs to."""
    import psutil

    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(variable) in marks:
                group = os.getpgid(process.pid)
                if group != os.getpgrp():
                    signal_group(group, signal.SIGKILL)
                process.kill()


def kill_group_started_at(leader: int, started: float) -> None:
    """Kill the group of a command that cleared its environment. The start time guards against a reused id."""
    import psutil

    with contextlib.suppress(psutil.Error):
        if abs(psutil.Process(leader).create_time() - started) < _START_TIME_TOLERANCE:
            signal_group(leader, signal.SIGKILL)
