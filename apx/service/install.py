"""Installing, inspecting and removing the service."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from apx.errors import ApxError
from apx.ledger.migrations import LedgerInUseError
from apx.panel.address import DEFAULT_HOST
from apx.service.definition import ServiceDefinition, definition_from_environment, free_port
from apx.service.environment import missing_env_warnings
from apx.service.launchd import Launchd
from apx.service.supervisor import ServiceState, Supervisor, SupervisorError
from apx.service.systemd import Systemd
from apx.system.files import write_atomically
from apx.system.home import Home
from apx.workspace import Workspace

_SUPERVISORS: dict[str, type[Launchd | Systemd]] = {"launchctl": Launchd, "systemctl": Systemd}
_START_TIMEOUT = 60.0
_SETTLE_DELAY = 0.3
_ALREADY_SERVING_WARNING = (
    "Another `apx serve` is running for this home. Stop it, and the service takes over within seconds."
)


@dataclass(frozen=True)
class ServiceStatus:
    name: str
    file: Path
    logs: str
    state: ServiceState
    definition: ServiceDefinition | None = None
    """The definition is None when the service is not installed."""
    cautions: tuple[str, ...] = ()


def find_supervisor(home: Home) -> Supervisor | None:
    for program, supervisor_class in _SUPERVISORS.items():
        if shutil.which(program):
            return supervisor_class(home)
    return None


def installed_definition(home: Home) -> ServiceDefinition | None:
    supervisor = find_supervisor(home)
    if supervisor is None or not supervisor.file.exists():
        return None
    return _read_definition(supervisor, supervisor.file)


def install(workspace: Workspace, host: str | None = None, port: int | None = None) -> ServiceStatus:
    """Install the service, and return once apx is serving. A reinstall takes this shell's PATH and restarts it."""
    supervisor = _require_supervisor(workspace.home)
    definition = _new_definition(workspace.home, supervisor, host, port)
    # Loading these refuses what the service could not start with. The config is first, before anything is stopped.
    _ = workspace.config
    _open_ledger(workspace, supervisor)
    cautions = list(missing_env_warnings(workspace, definition.env))
    was_installed = supervisor.file.exists()
    if workspace.is_served and not (was_installed and supervisor.state() is ServiceState.RUNNING):
        cautions.append(_ALREADY_SERVING_WARNING)
    write_atomically(supervisor.file, supervisor.render(definition), mode=0o644)
    try:
        supervisor.start()
    except SupervisorError:
        if not was_installed:
            supervisor.file.unlink()
        raise
    supervisor.enable_linger()
    _wait_for_start(workspace, supervisor)
    return _build_status(workspace, supervisor, definition, cautions)


def uninstall(home: Home) -> Path | None:
    """Stop and remove the service. Return the file that was removed, if there was one."""
    supervisor = _require_supervisor(home)
    if not supervisor.file.exists():
        return None
    supervisor.remove()
    return supervisor.file


def service_status(workspace: Workspace) -> ServiceStatus:
    supervisor = _require_supervisor(workspace.home)
    definition = installed_definition(workspace.home)
    if definition is None:
        return ServiceStatus(supervisor.name, supervisor.file, supervisor.logs, ServiceState.ABSENT)
    try:
        cautions = list(missing_env_warnings(workspace, definition.env))
    except ApxError as error:
        cautions = [f"The service cannot start until this is mended: {error}"]
    return _build_status(workspace, supervisor, definition, cautions)


def _open_ledger(workspace: Workspace, supervisor: Supervisor) -> None:
    """Open the ledger. If it needs an upgrade and the service has it open, stop the service first."""
    try:
        _ = workspace.ledger
        return
    except LedgerInUseError:
        if not supervisor.file.exists() or supervisor.state() is not ServiceState.RUNNING:
            raise
    supervisor.stop()
    try:
        _ = workspace.ledger
    except ApxError:
        # A failed upgrade must not leave the service stopped.
        supervisor.start()
        raise


def _build_status(
    workspace: Workspace, supervisor: Supervisor, definition: ServiceDefinition, cautions: list[str]
) -> ServiceStatus:
    state = supervisor.state()
    program = definition.command[0]
    if not os.access(program, os.X_OK):
        cautions.append(f"The service starts {program}, which is gone. Run `apx service install` again.")
    if workspace.is_served and state is ServiceState.FAILING:
        cautions.append(_ALREADY_SERVING_WARNING)
    logout_warning = supervisor.logout_warning()
    if logout_warning:
        cautions.append(logout_warning)
    return ServiceStatus(
        supervisor.name, supervisor.file, supervisor.logs, state, definition, tuple(dict.fromkeys(cautions))
    )


def _require_supervisor(home: Home) -> Supervisor:
    supervisor = find_supervisor(home)
    if supervisor is not None:
        return supervisor
    raise ApxError("This machine has neither systemd nor launchd. Run `apx serve`, or `apx serve --once` from cron.")


def _read_definition(supervisor: Supervisor, file: Path) -> ServiceDefinition:
    try:
        return supervisor.parse(file.read_bytes())
    except ValueError as error:
        raise ApxError(f"{file} is not as apx wrote it ({error}). Run `apx service install` again.") from None


def _new_definition(home: Home, supervisor: Supervisor, host: str | None, port: int | None) -> ServiceDefinition:
    """Define the service. A reinstall keeps its address, and a new one gets a port that no other home's has."""
    installed = dict(_installed_definitions(supervisor))
    current = installed.get(supervisor.file)
    if host is None:
        host = current.host if current else DEFAULT_HOST
    if port is None:
        port = current.port if current else free_port(installed.values())
    return definition_from_environment(home, host, port)


def _installed_definitions(supervisor: Supervisor) -> Iterator[tuple[Path, ServiceDefinition]]:
    for file in supervisor.file.parent.glob(f"apx*{supervisor.file.suffix}"):
        with contextlib.suppress(ApxError, OSError):
            yield file, _read_definition(supervisor, file)


def _wait_for_start(workspace: Workspace, supervisor: Supervisor) -> None:
    deadline = time.monotonic() + _START_TIMEOUT
    while not _stays_up(workspace):
        if supervisor.state() is ServiceState.FAILING or time.monotonic() > deadline:
            raise ApxError(f"The service is installed, but apx did not start. See why with: {supervisor.logs}")


def _stays_up(workspace: Workspace) -> bool:
    """Say whether apx is serving both now and a moment later. If its port is taken, it starts and soon exits."""
    was_served = workspace.is_served
    time.sleep(_SETTLE_DELAY)
    return was_served and workspace.is_served
