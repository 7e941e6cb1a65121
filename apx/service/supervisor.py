"""What apx needs of the system's service manager."""

import subprocess
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from apx.errors import ApxError
from apx.service.definition import ServiceDefinition
from apx.system.text import one_line

_COMMAND_TIMEOUT = 120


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
