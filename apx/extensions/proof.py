"""Trying the sandbox before any plugin is trusted to it."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from apx.extensions.node import UPGRADE, SandboxError
from apx.extensions.sandbox import Sandbox, find_sandbox
from apx.system.text import one_line

_NAMESPACES = (
    " bubblewrap needs user namespaces: a container must allow them, and on Ubuntu so must an AppArmor profile for it."
)
_one_at_a_time = threading.Lock()
_proven: dict[Sandbox, list[object]] = {}


def proven_sandbox() -> Sandbox:
    """Raises SandboxError, which says what to install. A proof stands until one of the programs in it changes."""
    with _one_at_a_time:
        if known := next((sandbox for sandbox, marks in _proven.items() if marks == _marks(sandbox)), None):
            return known
        sandbox = find_sandbox()
        if able := escapes_from(sandbox):
            fix = "" if sandbox.node.has_permissions else f" {UPGRADE}"
            raise SandboxError(f"The sandbox for plugins does not hold here: code in it could {', '.join(able)}.{fix}")
        _proven[sandbox] = _marks(sandbox)
        return sandbox


def sandbox_problem() -> str | None:
    """Why plugins cannot run on this machine, and the fix."""
    try:
        proven_sandbox()
    except SandboxError as error:
        return str(error)
    return None


def escapes_from(sandbox: Sandbox) -> list[str]:
    """What a script in it could do that a plugin must not."""
    with tempfile.TemporaryDirectory(prefix="apx-") as scratch, socket.create_server(("127.0.0.1", 0)) as listener:
        folder, data, outside = (Path(scratch).resolve() / name for name in ("folder", "data", "outside"))
        folder.mkdir()
        data.mkdir()
        (folder / "readable").touch()
        outside.touch()
        with sandbox.cell("probe.mjs", folder, data) as cell:
            targets = {"folder": cell.folder, "data": cell.data, "outside": str(outside)}
            targets |= {"port": str(listener.getsockname()[1]), "pid": str(os.getpid())}
            return _verdict([*cell.command, json.dumps(targets)], cell.descriptors)


def _marks(sandbox: Sandbox) -> list[object]:
    programs = [*map(shutil.which, ("node", "bwrap")), sandbox.node.program, *sandbox.node.parts]
    return [(path, os.path.exists(path) and os.stat(path).st_ctime_ns) for path in programs if path]


def _verdict(command: list[str], descriptors: tuple[int, ...]) -> list[str]:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env={}, cwd="/", pass_fds=descriptors, timeout=30
        )
    except subprocess.TimeoutExpired:
        raise SandboxError("The sandbox for plugins did not start within 30 seconds.") from None
    verdict = done.stdout.rpartition(b"\n")[2]
    if done.returncode or not verdict:
        reason = one_line(done.stderr.decode(errors="replace"), 300).rstrip(".") or f"exit code {done.returncode}"
        raise SandboxError(f"The sandbox for plugins cannot be set up: {reason}.{_NAMESPACES * ('bwrap' in reason)}")
    return list(json.loads(verdict))
