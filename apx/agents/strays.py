"""Ending what a run's MCP servers started, even where it has left their process groups."""

import contextlib
import os
import signal

from apx.system.commands import signal_group

# The run's own mark will not do here: its `pre` may have detached a process on purpose.
VISIT = "APX_VISIT"


def end_strays(visit: str) -> None:
    import psutil

    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if psutil.Process(pid).environ().get(VISIT) == visit:
                signal_group(os.getpgid(pid), signal.SIGKILL)
