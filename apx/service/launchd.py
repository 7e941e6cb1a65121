"""The service as a launchd agent on macOS."""

import os
import plistlib
import re
import shlex
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

from apx.service.definition import ServiceDefinition, service_name
from apx.service.supervisor import ServiceState, SupervisorError, run_supervisor_command
from apx.system.clock import WEEK
from apx.system.home import Home

# apx lets its runs finish, each within its own timeout. launchd has no way to say "no limit" that works everywhere.
_STOP_TIMEOUT = int(WEEK)
_NO_DESKTOP_HINT = "A launch agent needs you to be logged in at the Mac's desktop. Log in there, and try again."


class Launchd:
    def __init__(self, home: Home) -> None:
        self.name = service_name(home)
        self.file = Path(f"~/Library/LaunchAgents/{self.name}.plist").expanduser()
        self._log = home.state / "serve.log"
        self.logs = f"tail {shlex.quote(str(self._log))}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.name}"

    def render(self, definition: ServiceDefinition) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.name,
                "ProgramArguments": definition.command,
                "EnvironmentVariables": dict(definition.env),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ExitTimeOut": _STOP_TIMEOUT,
                "StandardErrorPath": str(self._log),
            }
        )

    def parse(self, content: bytes) -> ServiceDefinition:
        try:
            agent = plistlib.loads(content)
        except ExpatError as error:
            raise ValueError(str(error)) from None
        if not isinstance(agent, dict) or not agent.get("ProgramArguments"):
            raise ValueError("it has no ProgramArguments")
        return ServiceDefinition(tuple(agent["ProgramArguments"]), agent.get("EnvironmentVariables", {}))

    def start(self) -> None:
        self.stop()
        try:
            run_supervisor_command("launchctl", "enable", self._target)
            run_supervisor_command("launchctl", "bootstrap", self._domain, str(self.file))
        except SupervisorError as error:
            raise SupervisorError(f"{error}\n{_NO_DESKTOP_HINT}") from None

    def stop(self) -> None:
        if self._launchctl_print() is None:
            return
        run_supervisor_command("launchctl", "bootout", self._target, stops=True)
        # `bootout` can return while the process is still exiting, and `bootstrap` is refused until it is gone.
        deadline = time.monotonic() + _STOP_TIMEOUT
        while self._launchctl_print() is not None and time.monotonic() < deadline:
            time.sleep(0.1)

    def remove(self) -> None:
        self.stop()
        self.file.unlink()

    def state(self) -> ServiceState:
        output = self._launchctl_print() or ""
        if re.search(r"^\tstate = running", output, re.MULTILINE):
            return ServiceState.RUNNING
        if re.search(r"last exit code = [1-9]", output):
            return ServiceState.FAILING
        return ServiceState.STOPPED

    def enable_linger(self) -> None:
        """Do nothing, because no launch agent can run after logout."""

    def logout_warning(self) -> str | None:
        """Give no warning, because Mac users expect their programs to end when they log out."""
        return None

    def _launchctl_print(self) -> str | None:
        """Return the output of `launchctl print`, or None if the agent is not loaded."""
        try:
            return run_supervisor_command("launchctl", "print", self._target)
        except SupervisorError:
            return None
