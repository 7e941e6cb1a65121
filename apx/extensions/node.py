"""The machine's Node, and the flags that put it under its permission model."""

import json
import shutil
import subprocess
from dataclasses import dataclass

from apx.errors import ApxError
from apx.system.environment import allowed_environment

OLDEST = 20
HEAP_MIB = 128
_ABOUT = """
    const status = fs.existsSync("/proc/self/status") ? fs.readFileSync("/proc/self/status", "utf8") : "";
    const reserved = Number((status.match(/VmData:\\s*(\\d+)/) || [0, 0])[1]);
    JSON.stringify([process.execPath, process.versions.node, process.report.getReport().sharedObjects, reserved]);
"""
INSTALL = f"Install Node {OLDEST} or later: your system's `nodejs` package, if it is that new, or from nodejs.org."


class SandboxError(ApxError):
    """Plugins cannot run on this machine as it is."""


@dataclass(frozen=True)
class Node:
    program: str
    version: tuple[int, ...]
    libraries: tuple[str, ...]
    reserved_kib: int
    """The memory that it maps before running anything, which differs tenfold between versions."""

    def command(self, script: str, readable: list[str], writable: str) -> list[str]:
        is_stable = self.version >= (23, 5) or (22, 13) <= self.version < (23,)
        return [
            self.program,
            "--permission" if is_stable else "--experimental-permission",
            # `node:sqlite` opens files without asking the permission model.
            *(["--no-experimental-sqlite"] if self.version >= (22, 5) else []),
            *(f"--allow-fs-read={folder}" for folder in (*readable, writable)),
            f"--allow-fs-write={writable}",
            f"--max-old-space-size={HEAP_MIB}",
            "--no-warnings",
            script,
        ]


def find_node() -> Node:
    """Node is asked where it is, since what is on PATH may be a version manager's script."""
    if not (found := shutil.which("node")):
        raise SandboxError(f"Plugins need Node, which is not on PATH. {INSTALL}")
    try:
        done = subprocess.run(
            [found, "-p", _ABOUT],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            env=allowed_environment(),
            timeout=30,
        )
        program, version, libraries, reserved = json.loads(done.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise SandboxError(f"{found} does not work as Node. {INSTALL}") from None
    files = tuple(path for path in libraries if path.startswith("/"))
    node = Node(program, tuple(map(int, version.split(".")[:2])), files, reserved)
    if node.version < (OLDEST,):
        raise SandboxError(f"Node {version} is too old for plugins. {INSTALL}")
    return node
