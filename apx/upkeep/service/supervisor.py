"""The interface that apx needs from systemd and from launchd."""

import subprocess
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from apx.errors import ApxError
from apx.system.text import one_line
from apx.upkeep.service.definition import Definition

_COMMAND_TIMEOUT = 120


class State(StrEnum):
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

    def render(self, definition: Definition) -> bytes: ...

    def parse(self, content: bytes) -> Definition:
        """Read a definition from a service file's content. Raise ValueError if it is malformed."""

    def start(self) -> None:
        """Start or restart the service from its current file, and have it start at every login."""

    def remove(self) -> None:
        """Stop the service, and delete its file."""

    def state(self) -> State: ...

    def outlive_logout(self) -> None:
        """Keep the service running after logout, if the system allows it."""

    def logout_caution(self) -> str | None:
        """Return a warning, with the fix, if the service stops when its owner logs out."""


def control(*command: str) -> str:
    """Run a command of the service manager, and return its output."""
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_COMMAND_TIMEOUT,
        )
    except FileNotFoundError:
        raise SupervisorError(f"`{command[0]}` is not on PATH.") from None
    except subprocess.TimeoutExpired:
        raise SupervisorError(f"`{command[0]}` did not answer in {_COMMAND_TIMEOUT} seconds.") from None
    if result.returncode:
        reason = one_line(result.stderr, 300).rstrip(".") or f"exit code {result.returncode}"
        raise SupervisorError(f"`{' '.join(command)}` failed: {reason}.")
    return result.stdout
