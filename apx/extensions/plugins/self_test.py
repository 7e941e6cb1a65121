"""Testing the sandbox before any plugin runs in it."""

import json
import os
import shutil
import socket
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from apx.extensions.plugins.node import UPGRADE_HINT
from apx.extensions.plugins.sandbox import Sandbox, find_sandbox
from apx.sandbox.command import SandboxedCommand, SandboxError
from apx.sandbox.self_test import run_probe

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
        with sandbox.wrap("probe.mjs", folder, data) as probe:
            targets = {"folder": probe.folder, "data": probe.data, "outside": str(outside)}
            targets |= {"port": str(listener.getsockname()[1]), "pid": str(os.getpid())}
            return _run_probe(replace(probe.command, argv=[*probe.command.argv, json.dumps(targets)]))


def _program_ctimes(sandbox: Sandbox) -> list[object]:
    programs = [shutil.which("node"), shutil.which("bwrap"), sandbox.node.program, *sandbox.node.parts]
    ctimes: list[object] = []
    for path in programs:
        if not path:
            continue
        ctime = os.stat(path).st_ctime_ns if os.path.exists(path) else None
        ctimes.append((path, ctime))
    return ctimes


def _run_probe(command: SandboxedCommand) -> list[str]:
    try:
        return run_probe(command, "plugins")
    except SandboxError as error:
        if "bwrap" in str(error):
            raise SandboxError(f"{error}{_NAMESPACES_HINT}") from None
        raise
