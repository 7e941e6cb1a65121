"""What apx needs of systemd and of launchd."""

import subprocess
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from apx.errors import ApxError
from apx.system.text import one_line
from apx.upkeep.service.definition import Definition

_PATIENCE = 120


class State(StrEnum):
    ABSENT = "not installed"
    RUNNING = "running"
    STOPPED = "stopped"
    FAILING = "failing"


class SupervisorError(ApxError):
    """Its command refused, or did not answer."""


class Supervisor(Protocol):
    """It is made for one home."""

    name: str
    file: Path
    logs: str
    """The command that shows the service's log."""

    def render(self, definition: Definition) -> bytes: ...

    def parse(self, content: bytes) -> Definition:
        """Raises ValueError."""

    def start(self) -> None:
        """From the file as it is now, whether or not it was running, and at every login from now on."""

    def remove(self) -> None:
        """Stop it, and delete the file."""

    def state(self) -> State: ...

    def outlive_logout(self) -> None:
        """If the system allows it."""

    def logout_caution(self) -> str | None:
        """If it stops when its owner logs out, what to do about that."""


def control(*command: str) -> str:
    """What it prints."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=_PATIENCE
        )
    except FileNotFoundError:
        raise SupervisorError(f"`{command[0]}` is not on PATH.") from None
    except subprocess.TimeoutExpired:
        raise SupervisorError(f"`{command[0]}` did not answer in {_PATIENCE} seconds.") from None
    if done.returncode:
        said = one_line(done.stderr, 300).rstrip(".") or f"exit code {done.returncode}"
        raise SupervisorError(f"`{' '.join(command)}` failed: {said}.")
    return done.stdout
