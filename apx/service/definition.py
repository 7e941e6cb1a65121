"""What the service runs, and what apx needs of the system's service manager."""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import Protocol

from apx.errors import ApxError
from apx.panel.address import DEFAULT_HOST, DEFAULT_PORT
from apx.system.environment import allowed_environment
from apx.system.home import Home
from apx.system.text import one_line

# These belong to one login session, and would be stale after it. The system gives the service its own.
_LOGIN_VARIABLES = re.compile(r"TMPDIR|XDG_(?!\w+_(HOME|DIRS)$)\w+|LC_TERMINAL\w*")
# Python may need these to find apx at all.
_PYTHON_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH")
_FORBIDDEN_CHARACTERS = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


_COMMAND_TIMEOUT = 120


@dataclass(frozen=True)
class ServiceDefinition:
    command: tuple[str, ...]
    env: Mapping[str, str]

    @property
    def host(self) -> str:
        return dict(pairwise(self.command)).get("--host", DEFAULT_HOST)

    @property
    def port(self) -> int:
        for flag, value in pairwise(self.command):
            if flag == "--port" and value.isdecimal():
                return int(value)
        return DEFAULT_PORT


def service_name(home: Home) -> str:
    """Return the name of a home's service. Each home has a service of its own."""
    if home.root == Path("~/.apx").expanduser().resolve():
        return "apx"
    return f"apx-{hashlib.sha256(os.fsencode(home.root)).hexdigest()[:8]}"


def free_port(others: Iterable[ServiceDefinition]) -> int:
    taken = {other.port for other in others}
    port = DEFAULT_PORT
    while port in taken:
        port += 1
    return port


def definition_from_environment(home: Home, host: str, port: int) -> ServiceDefinition:
    """Define the service from the current shell's environment.

    A service file must not hold credentials, so it gets little more than the variables that commands may see.
    """
    env = {name: value for name, value in allowed_environment().items() if not _LOGIN_VARIABLES.fullmatch(name)}
    env |= {name: os.environ[name] for name in _PYTHON_VARIABLES if name in os.environ}
    env["APX_HOME"] = str(home.root)
    for name, value in {"The path to Python": sys.executable, **env}.items():
        if _FORBIDDEN_CHARACTERS.search(value):
            raise ApxError(f"{name} holds a character that a service's file cannot: {value!a}. Change it first.")
    # Without -P, a file in the working directory could shadow a module.
    command: tuple[str, ...] = (sys.executable, "-P", "-m", "apx", "serve", "--port", str(port))
    if host != DEFAULT_HOST:
        command += ("--host", host)
    return ServiceDefinition(command, dict(sorted(env.items())))


class ServiceState(StrEnum):
    ABSENT = "not installed"
    RUNNING = "running"
    STOPPED = "stopped"
    FAILING = "failing"


class SupervisorError(ApxError):
    """A command of systemd or launchd failed or timed out."""


class Supervisor(Protocol):
    """The system's service manager, as it applies to one home's service."""

    name: str
    file: Path
    logs: str
    """The command that shows the service's log."""

    def render(self, definition: ServiceDefinition) -> bytes: ...

    def parse(self, content: bytes) -> ServiceDefinition:
        """Read a definition from a service file's content. Raise ValueError if it is malformed."""

    def start(self) -> None:
        """Start or restart the service from its current file, and have it start at every login."""

    def stop(self) -> None:
        """Stop the service, and return once its process has ended."""

    def remove(self) -> None:
        """Stop the service, and delete its file."""

    def state(self) -> ServiceState: ...

    def enable_linger(self) -> None:
        """Keep the service running after logout, if the system allows it."""

    def logout_warning(self) -> str | None:
        """Return a warning, with the fix, if the service stops when its owner logs out."""


def run_supervisor_command(*command: str, stops: bool = False) -> str:
    """Run a command of the service manager, and return its output. One that `stops` apx takes as long as runs do."""
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=None if stops else _COMMAND_TIMEOUT,
        )
    except FileNotFoundError:
        raise SupervisorError(f"`{command[0]}` is not on PATH.") from None
    except subprocess.TimeoutExpired:
        raise SupervisorError(f"`{command[0]}` did not answer in {_COMMAND_TIMEOUT} seconds.") from None
    if result.returncode:
        reason = one_line(result.stderr, 300).rstrip(".") or f"exit code {result.returncode}"
        raise SupervisorError(f"`{' '.join(command)}` failed: {reason}.")
    return result.stdout
