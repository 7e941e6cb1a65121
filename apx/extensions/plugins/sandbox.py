"""The sandbox for plugins: Node's permission model, inside bubblewrap on Linux and `sandbox-exec` on macOS.

The permission model alone leaves sockets, signals and existing links open, so it is only the inner layer. On Linux
the outer one holds by itself, as it must for Node 18, which has no permission model.
"""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from apx.extensions.plugins.node import INSTALL_HINT, RUNTIME_DIR, UPGRADE_HINT, Node, find_node
from apx.sandbox import seccomp
from apx.sandbox.command import SandboxedCommand, SandboxError
from apx.sandbox.seatbelt import quoted, subpaths

MAX_MEMORY_MIB = 512
MAX_FILE_MIB = 512

# What a distribution's Node may need, besides the parts that it can name.
_SYSTEM_NODE_PATHS = ("/usr/share/nodejs", "/usr/share/icu", "/etc/ld.so.cache")


class WrappedScript(NamedTuple):
    """How to start a script in the sandbox, and where it will find its two folders."""

    command: SandboxedCommand
    folder: str
    data: str


class Sandbox(Protocol):
    @property
    def node(self) -> Node: ...

    def wrap(self, script: str, folder: Path, data: Path) -> contextlib.AbstractContextManager[WrappedScript]:
        """Build the sandboxed command for a script. Start it inside the `with`."""


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    node: Node

    @contextlib.contextmanager
    def wrap(self, script: str, folder: Path, data: Path) -> Iterator[WrappedScript]:
        filter_fd, writer = os.pipe()
        with open(writer, "wb") as pipe:
            pipe.write(seccomp.plugin_filter(self.node.architecture))
        node_paths = (*_SYSTEM_NODE_PATHS, self.node.program, *self.node.parts)
        command = [
            *_ulimit_prefix(self.node),
            *(self.program, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
            *("--clearenv", "--hostname", "plugin", "--seccomp", str(filter_fd)),
            *(argument for path in node_paths for argument in ("--ro-bind-try", path, path)),
            # /dev and /proc would expose the machine. The loader needs this one link to find Node's libraries.
            *("--symlink", self.node.program, "/proc/self/exe"),
            *("--ro-bind", str(RUNTIME_DIR), "/apx"),
            *("--ro-bind", str(folder), "/extension"),
            *("--bind", str(data), "/data"),
            *("--remount-ro", "/", "--chdir", "/"),
            *self.node.command(f"/apx/{script}", ["/apx", "/extension"], "/data"),
        ]
        try:
            yield WrappedScript(SandboxedCommand(command, descriptors=(filter_fd,)), "/extension", "/data")
        finally:
            os.close(filter_fd)


@dataclass(frozen=True)
class Seatbelt:
    program: str
    node: Node

    @contextlib.contextmanager
    def wrap(self, script: str, folder: Path, data: Path) -> Iterator[WrappedScript]:
        node = self.node.command(str(RUNTIME_DIR / script), [str(RUNTIME_DIR), str(folder)], str(data))
        command = [*_ulimit_prefix(self.node), self.program, "-p", self.profile(folder, data), *node]
        yield WrappedScript(SandboxedCommand(command), str(folder), str(data))

    def profile(self, folder: Path, data: Path) -> str:
        readable = [*map(str, (RUNTIME_DIR, folder, data)), self.node.program, *map(os.path.realpath, self.node.parts)]
        return f"""(version 1)
            (deny default)
            (import "system.sb")
            (deny network*)
            (allow process-exec (literal {quoted(self.node.program)}))
            (allow sysctl-read file-read-metadata)
            (allow file-read* file-map-executable {subpaths(readable)})
            (allow file-read* (regex #"/openssl[.]cnf$"))
            (allow file-write* (subpath {quoted(data)}))"""


def find_sandbox() -> Sandbox:
    """Find this platform's sandbox, without running the self-test that plugins require."""
    if sys.platform == "darwin":
        program = shutil.which("sandbox-exec")
        if not program:
            raise SandboxError("Plugins need macOS's `sandbox-exec`, which is not on PATH. Add /usr/bin to it.")
        node = find_node()
        if not node.has_permissions:
            raise SandboxError(f"On macOS, plugins need Node's permission model, which this Node lacks. {UPGRADE_HINT}")
        return Seatbelt(program, node)
    program = shutil.which("bwrap")
    if not program:
        message = "Plugins need `bwrap`, which is not on PATH. Install the `bubblewrap` package."
        if not shutil.which("node"):
            message += f" {INSTALL_HINT}"
        raise SandboxError(message)
    return Bubblewrap(program, find_node())


def _ulimit_prefix(node: Node) -> list[str]:
    """Return a command prefix that limits core dumps, memory and file size.

    Node's own limit covers only its heap, which buffers are not part of. Only Linux enforces `ulimit -d`.
    """
    kib = node.reserved_kib + MAX_MEMORY_MIB * 1024
    blocks = MAX_FILE_MIB * 2048
    return ["/bin/sh", "-c", f'{{ ulimit -c 0; ulimit -d {kib}; ulimit -f {blocks}; }} 2>/dev/null; exec "$@"', "sh"]
