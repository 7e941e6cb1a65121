"""The machine's Node, and the flags that restrain it."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from apx.sandbox.command import SandboxError
from apx.system.environment import allowed_environment

RUNTIME_DIR = Path(__file__).resolve().with_name("runtime")
MIN_VERSION = 18
MIN_VERSION_WITH_PERMISSIONS = 20
HEAP_MIB = 128
INSTALL_HINT = f"Install Node {MIN_VERSION} or later: your system's `nodejs` package, or from nodejs.org."
UPGRADE_HINT = f"Install Node {MIN_VERSION_WITH_PERMISSIONS} or later, from nodejs.org."


@dataclass(frozen=True)
class Node:
    program: str
    version: tuple[int, ...]
    architecture: str
    parts: tuple[str, ...]
    """The libraries and folders that it cannot start without."""
    reserved_kib: int
    """The memory that it maps before running anything, which differs tenfold between versions."""

    @property
    def has_permissions(self) -> bool:
        return self.version >= (MIN_VERSION_WITH_PERMISSIONS,)

    def command(self, script: str, readable: list[str], writable: str) -> list[str]:
        command = [self.program]
        if self.has_permissions:
            command += self._permission_flags(readable, writable)
        return [*command, "--no-addons", f"--max-old-space-size={HEAP_MIB}", "--no-warnings", script]

    def _permission_flags(self, readable: list[str], writable: str) -> list[str]:
        is_stable = self.version >= (23, 5) or (22, 13) <= self.version < (23,)
        flags = ["--permission" if is_stable else "--experimental-permission"]
        if self.version >= (22, 5):
            # `node:sqlite` opens files without asking the permission model.
            flags.append("--no-experimental-sqlite")
        flags += [f"--allow-fs-read={folder}" for folder in (*readable, writable)]
        flags.append(f"--allow-fs-write={writable}")
        return flags


def find_node() -> Node:
    """Find Node and ask it for its real path, since what is on PATH may be a version manager's script."""
    launcher = shutil.which("node")
    if not launcher:
        raise SandboxError(f"Plugins need Node, which is not on PATH. {INSTALL_HINT}")
    try:
        result = subprocess.run(
            [launcher, RUNTIME_DIR / "about.cjs"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            env=allowed_environment(),
            timeout=30,
        )
        info = json.loads(result.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise SandboxError(f"{launcher} does not work as Node. {INSTALL_HINT}") from None
    version = tuple(map(int, info["version"].split(".")[:2]))
    if version < (MIN_VERSION,):
        raise SandboxError(f"Node {info['version']} is too old for plugins. {INSTALL_HINT}")
    parts = tuple(sorted(set(info["parts"])))
    return Node(info["program"], version, info["architecture"], parts, info["reserved_kib"])
