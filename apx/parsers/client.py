"""Calling a parser. Its process keeps the libraries out of the daemon, and bounds what a document can cost."""

import atexit
import contextlib
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from apx.errors import ApxError
from apx.parsers.limits import MAX_MEMORY, LimitError, max_seconds
from apx.system.environment import allowed_environment

_IDLE_SECONDS = 10.0

_slots = threading.Semaphore(2)
_idle: dict["subprocess.Popen[bytes]", threading.Timer] = {}
_idle_lock = threading.Lock()


def parse(parser: str, content: bytes, **options: object) -> Any:
    """Return what the `parse` function of the module `parser` makes of the content. It blocks."""
    request = json.dumps({"parser": parser, "size": len(content), "options": options}).encode()
    with _slots:
        process = _take_process()
        assert process.stdin
        assert process.stdout
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(request + b"\n" + content)
            process.stdin.flush()
        line = process.stdout.readline()
        if not line.endswith(b"\n"):
            process.communicate()
            if process.returncode == -signal.SIGPROF:
                raise LimitError(f"Reading it takes too long: the limit is {max_seconds(parser)} seconds.")
            raise LimitError(f"Its parser died. It may need more memory than the limit of {MAX_MEMORY // 2**20} MiB.")
        _keep_for_a_while(process)
    reply = json.loads(line)
    if "limit" in reply:
        raise LimitError(reply["limit"])
    if "error" in reply:
        raise ApxError(reply["error"])
    return reply["result"]


def _take_process() -> "subprocess.Popen[bytes]":
    with _idle_lock:
        while _idle:
            process, timer = _idle.popitem()
            timer.cancel()
            if process.poll() is None:
                return process
    # `-m` imports from the current folder first, so that must be apx's own, and never a project's.
    return subprocess.Popen(
        [sys.executable, "-m", "apx.parsers"],
        cwd=Path(__file__).parents[2],
        env=allowed_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _keep_for_a_while(process: "subprocess.Popen[bytes]") -> None:
    timer = threading.Timer(_IDLE_SECONDS, _stop_if_idle, [process])
    timer.daemon = True
    with _idle_lock:
        _idle[process] = timer
    timer.start()


def _stop_if_idle(process: "subprocess.Popen[bytes]") -> None:
    with _idle_lock:
        is_idle = _idle.pop(process, None) is not None
    if is_idle:
        process.kill()
        process.communicate()


@atexit.register
def _stop_all() -> None:
    for process in list(_idle):
        _stop_if_idle(process)
