"""Testing a sandbox before anything runs in it."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from apx.sandbox import system_paths
from apx.sandbox.backends import Backend, find_backend
from apx.sandbox.command import SandboxedCommand, SandboxError
from apx.sandbox.policy import Policy
from apx.system.text import one_line

_PROBE = Path(__file__).resolve().with_name("probe.py")
_TIMEOUT = 30


@cache
def verified_backend() -> Backend:
    """Return the sandbox for servers once it has passed the self-test, or raise a SandboxError that says why not."""
    backend = find_backend()
    escapes = find_escapes(backend)
    if escapes:
        raise SandboxError(f"The sandbox for servers does not hold here: code in it could {', '.join(escapes)}.")
    return backend


def find_escapes(backend: Backend) -> list[str]:
    """Run a probe script in the sandbox, and list what it could do that a server must not."""
    # A socket's path must be short, which TMPDIR need not be.
    with tempfile.TemporaryDirectory(prefix="apx-", dir="/tmp") as name, socket.socket(socket.AF_UNIX) as listener:
        scratch = Path(name).resolve()
        (scratch / "own").mkdir()
        (scratch / "readable").touch()
        (scratch / "outside").touch()
        listener.bind(str(scratch / "socket"))
        listener.listen()
        python = [os.path.realpath(path) for path in (sys.executable, sys.prefix, sys.base_prefix)]
        readable = (*system_paths.readable(), *python, str(_PROBE), str(scratch / "readable"))
        policy = Policy(read=readable, own=(str(scratch / "own"),))
        argv = [sys.executable, "-I", "-S", str(_PROBE), str(scratch), str(os.getpid())]
        with backend.wrap(argv, policy, env={}, folder="/") as command:
            return run_probe(command, "servers")


def run_probe(command: SandboxedCommand, purpose: str) -> list[str]:
    """Run a probe, whose last line of output lists its escapes as JSON. `purpose` is whom the sandbox is for."""
    try:
        result = subprocess.run(
            command.argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, **command.spawn_options
        )
    except subprocess.TimeoutExpired:
        raise SandboxError(f"The sandbox for {purpose} did not start within {_TIMEOUT} seconds.") from None
    except OSError as error:
        raise SandboxError(f"The sandbox for {purpose} cannot be set up: {error}.") from None
    last_line = result.stdout.rpartition(b"\n")[2]
    if result.returncode or not last_line:
        reason = one_line(result.stderr.decode(errors="replace"), 300).rstrip(".") or f"exit code {result.returncode}"
        raise SandboxError(f"The sandbox for {purpose} cannot be set up: {reason}.")
    return list(json.loads(last_line))
