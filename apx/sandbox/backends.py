"""Turning a command and a policy into a sandboxed command, with this platform's means."""

import contextlib
import marshal
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from apx.sandbox import seatbelt, seccomp
from apx.sandbox.command import SandboxedCommand, SandboxError
from apx.sandbox.linux import landlock
from apx.sandbox.policy import Policy

_PACKAGE_PARENT = str(Path(__file__).parents[2])
_RUN_LAUNCHER = "import sys; sys.path.append(sys.argv[1]); from apx.sandbox.linux.launcher import main; main()"


class Backend(Protocol):
    def wrap(
        self, argv: Sequence[str], policy: Policy, *, env: Mapping[str, str], folder: str
    ) -> contextlib.AbstractContextManager[SandboxedCommand]:
        """Build the sandboxed command. Start it inside the `with`."""


@dataclass(frozen=True)
class Landlock:
    """Landlock and seccomp, which need no privilege, no namespace and nothing installed."""

    version: int
    architecture: str

    @contextlib.contextmanager
    def wrap(
        self, argv: Sequence[str], policy: Policy, *, env: Mapping[str, str], folder: str
    ) -> Iterator[SandboxedCommand]:
        request = {
            "argv": [os.fsencode(word) for word in argv],
            # The launcher is not yet confined, so variables such as LD_PRELOAD must not reach it.
            "env": {os.fsencode(name): os.fsencode(value) for name, value in env.items()},
            "paths": {kind: [os.fsencode(path) for path in paths] for kind, paths in vars(policy).items()},
            "version": self.version,
            "filter": seccomp.server_filter(self.architecture, self.version),
            "syscalls": seccomp.syscall_numbers(self.architecture),
        }
        own_env = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
        with tempfile.TemporaryFile() as file:
            file.write(marshal.dumps(request))
            file.seek(0)
            launcher = [sys.executable, "-I", "-S", "-c", _RUN_LAUNCHER, _PACKAGE_PARENT, str(file.fileno())]
            yield SandboxedCommand(launcher, own_env, (file.fileno(),), folder)


@dataclass(frozen=True)
class Seatbelt:
    """macOS's `sandbox-exec`."""

    @contextlib.contextmanager
    def wrap(
        self, argv: Sequence[str], policy: Policy, *, env: Mapping[str, str], folder: str
    ) -> Iterator[SandboxedCommand]:
        yield SandboxedCommand([seatbelt.PROGRAM, "-p", seatbelt.profile(policy), "--", *argv], env, (), folder)


@dataclass(frozen=True)
class Sandbox:
    """A policy, with the backend that has shown that it can enforce one."""

    backend: Backend
    policy: Policy


def find_backend() -> Backend:
    """Find this platform's sandbox, without the self-test that must come before its use."""
    if sys.platform == "darwin":
        return Seatbelt()
    version = landlock.kernel_version()
    if not version:
        raise SandboxError(
            "The sandbox needs Landlock, which this kernel lacks or has turned off."
            " Use Linux 5.13 or later, with `landlock` in its `lsm=` list."
        )
    architecture = seccomp.own_architecture()
    if architecture is None:
        raise SandboxError(f"The sandbox does not support this processor, {os.uname().machine}.")
    return Landlock(version, architecture)
