"""Testing the sandbox before any plugin runs in it."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from apx.extensions.plugins.node import UPGRADE_HINT, SandboxError
from apx.extensions.plugins.sandbox import Sandbox, find_sandbox
from apx.system.text import one_line

_NAMESPACES_HINT = (
    " bubblewrap needs user namespaces: a container must allow them, and on Ubuntu so must an AppArmor profile for it."
)
_lock = threading.Lock()
_proven: dict[Sandbox, list[object]] = {}


def verified_sandbox() -> Sandbox:
    """Return a sandbox that has passed the self-test, or raise a SandboxError that says what to install.

    The result is cached until one of the sandbox's programs changes.
    """
    with _lock:
        for sandbox, ctimes in _proven.items():
            if ctimes == _program_ctimes(sandbox):
                return sandbox
        sandbox = find_sandbox()
        escapes = find_escapes(sandbox)
        if escapes:
            message = f"The sandbox for plugins does not hold here: code in it could {', '.join(escapes)}."
            if not sandbox.node.has_permissions:
                message += f" {UPGRADE_HINT}"
            raise SandboxError(message)
        _proven[sandbox] = _program_ctimes(sandbox)
        return sandbox


def sandbox_problem() -> str | None:
    """Return why plugins cannot run on this machine and how to fix it, or None if they can."""
    try:
        verified_sandbox()
    except SandboxError as error:
        return str(error)
    return None


def find_escapes(sandbox: Sandbox) -> list[str]:
    """Run a probe script in the sandbox, and list what it could do that a plugin must not."""
    with tempfile.TemporaryDirectory(prefix="apx-") as scratch, socket.create_server(("127.0.0.1", 0)) as listener:
        folder, data, outside = (Path(scratch).resolve() / name for name in ("folder", "data", "outside"))
        folder.mkdir()
        data.mkdir()
        (folder / "readable").touch()
        outside.touch()
        with sandbox.wrap("probe.mjs", folder, data) as cell:
            targets = {"folder": cell.folder, "data": cell.data, "outside": str(outside)}
            targets |= {"port": str(listener.getsockname()[1]), "pid": str(os.getpid())}
            return _run_probe([*cell.command, json.dumps(targets)], cell.descriptors)


def _program_ctimes(sandbox: Sandbox) -> list[object]:
    programs = [shutil.which("node"), shutil.which("bwrap"), sandbox.node.program, *sandbox.node.parts]
    ctimes: list[object] = []
    for path in programs:
        if not path:
            continue
        ctime = os.stat(path).st_ctime_ns if os.path.exists(path) else None
        ctimes.append((path, ctime))
    return ctimes


def _run_probe(command: list[str], descriptors: tuple[int, ...]) -> list[str]:
    try:
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env={}, cwd="/", pass_fds=descriptors, timeout=30
        )
    except subprocess.TimeoutExpired:
        raise SandboxError("The sandbox for plugins did not start within 30 seconds.") from None
    last_line = result.stdout.rpartition(b"\n")[2]
    if result.returncode or not last_line:
        reason = one_line(result.stderr.decode(errors="replace"), 300).rstrip(".") or f"exit code {result.returncode}"
        message = f"The sandbox for plugins cannot be set up: {reason}."
        if "bwrap" in reason:
            message += _NAMESPACES_HINT
        raise SandboxError(message)
    return list(json.loads(last_line))
