"""Installing and removing a home's service, and saying how it stands."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from apx.errors import ApxError
from apx.system.files import write_atomically
from apx.system.home import Home
from apx.upkeep.service.definition import Definition, free_port, from_this_shell
from apx.upkeep.service.launchd import Launchd
from apx.upkeep.service.supervisor import State, Supervisor, SupervisorError
from apx.upkeep.service.systemd import Systemd
from apx.upkeep.service.variables import left_behind
from apx.workspace import Workspace

_SUPERVISORS: dict[str, type[Launchd | Systemd]] = {"launchctl": Launchd, "systemctl": Systemd}
_TIME_TO_START = 60.0
_SETTLE = 0.3
_BY_HAND = "Another `apx serve` is running for this home. Stop it, and the service takes over within seconds."


@dataclass(frozen=True)
class Standing:
    name: str
    file: Path
    logs: str
    state: State
    definition: Definition | None = None
    """None when it is not installed."""
    cautions: tuple[str, ...] = ()


def supervisor_of(home: Home) -> Supervisor | None:
    return next((kind(home) for program, kind in _SUPERVISORS.items() if shutil.which(program)), None)


def installed(home: Home) -> Definition | None:
    supervisor = supervisor_of(home)
    return _read(supervisor, supervisor.file) if supervisor and supervisor.file.exists() else None


def install(workspace: Workspace, port: int | None = None) -> Standing:
    """Again, it takes up this shell's PATH and restarts. It returns once apx is serving."""
    supervisor = _required(workspace.home)
    definition = from_this_shell(workspace.home, _port_for(supervisor) if port is None else port)
    # This reads the config and the ledger, so it also refuses what the service could not start with.
    cautions = list(left_behind(workspace, definition.env))
    was_installed = supervisor.file.exists()
    if workspace.is_served and not (was_installed and supervisor.state() is State.RUNNING):
        cautions.append(_BY_HAND)
    write_atomically(supervisor.file, supervisor.render(definition), mode=0o644)
    try:
        supervisor.start()
    except SupervisorError:
        if not was_installed:
            supervisor.file.unlink()
        raise
    supervisor.outlive_logout()
    _await_start(workspace, supervisor)
    return _standing(workspace, supervisor, definition, cautions)


def uninstall(home: Home) -> Path | None:
    """The file that was removed, if there was one."""
    supervisor = _required(home)
    if not supervisor.file.exists():
        return None
    supervisor.remove()
    return supervisor.file


def standing(workspace: Workspace) -> Standing:
    supervisor = _required(workspace.home)
    if not (definition := installed(workspace.home)):
        return Standing(supervisor.name, supervisor.file, supervisor.logs, State.ABSENT)
    try:
        cautions = list(left_behind(workspace, definition.env))
    except ApxError as error:
        cautions = [f"The service cannot start until this is mended: {error}"]
    return _standing(workspace, supervisor, definition, cautions)


def _standing(workspace: Workspace, supervisor: Supervisor, definition: Definition, cautions: list[str]) -> Standing:
    state, program = supervisor.state(), definition.command[0]
    if not os.access(program, os.X_OK):
        cautions.append(f"The service starts {program}, which is gone. Run `apx service install` again.")
    if workspace.is_served and state is State.FAILING:
        cautions.append(_BY_HAND)
    if caution := supervisor.logout_caution():
        cautions.append(caution)
    return Standing(
        supervisor.name, supervisor.file, supervisor.logs, state, definition, tuple(dict.fromkeys(cautions))
    )


def _required(home: Home) -> Supervisor:
    if supervisor := supervisor_of(home):
        return supervisor
    raise ApxError("This machine has neither systemd nor launchd. Run `apx serve`, or `apx serve --once` from cron.")


def _read(supervisor: Supervisor, file: Path) -> Definition:
    try:
        return supervisor.parse(file.read_bytes())
    except ValueError as error:
        raise ApxError(f"{file} is not as apx wrote it ({error}). Run `apx service install` again.") from None


def _port_for(supervisor: Supervisor) -> int:
    """The one that it has, else one that no other home's service has."""
    definitions = dict(_neighbours(supervisor))
    return own.port if (own := definitions.get(supervisor.file)) else free_port(definitions.values())


def _neighbours(supervisor: Supervisor) -> Iterator[tuple[Path, Definition]]:
    for file in supervisor.file.parent.glob(f"apx*{supervisor.file.suffix}"):
        with contextlib.suppress(ApxError, OSError):
            yield file, _read(supervisor, file)


def _await_start(workspace: Workspace, supervisor: Supervisor) -> None:
    deadline = time.monotonic() + _TIME_TO_START
    while not _stays_up(workspace):
        if supervisor.state() is State.FAILING or time.monotonic() > deadline:
            raise ApxError(f"The service is installed, but apx did not start. See why with: {supervisor.logs}")


def _stays_up(workspace: Workspace) -> bool:
    """One whose port is taken is there for a moment, and then gone."""
    was_served = workspace.is_served
    time.sleep(_SETTLE)
    return was_served and workspace.is_served
