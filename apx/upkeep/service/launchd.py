"""A launch agent of macOS."""

import os
import plistlib
import re
import shlex
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

from apx.system.home import Home
from apx.upkeep.service.definition import Definition, name_for
from apx.upkeep.service.supervisor import State, SupervisorError, control

_TIME_TO_STOP = 20
_NO_DESKTOP = "A launch agent needs you to be logged in at the Mac's desktop. Log in there, and try again."


class Launchd:
    def __init__(self, home: Home) -> None:
        self.name = name_for(home)
        self.file = Path(f"~/Library/LaunchAgents/{self.name}.plist").expanduser()
        self._log = home.state / "serve.log"
        self.logs = f"tail {shlex.quote(str(self._log))}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.name}"

    def render(self, definition: Definition) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.name,
                "ProgramArguments": definition.command,
                "EnvironmentVariables": dict(definition.env),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ExitTimeOut": _TIME_TO_STOP,
                "StandardErrorPath": str(self._log),
            }
        )

    def parse(self, content: bytes) -> Definition:
        try:
            agent = plistlib.loads(content)
        except ExpatError as error:
            raise ValueError(str(error)) from None
        if not isinstance(agent, dict) or not agent.get("ProgramArguments"):
            raise ValueError("it has no ProgramArguments")
        return Definition(tuple(agent["ProgramArguments"]), agent.get("EnvironmentVariables", {}))

    def start(self) -> None:
        self._unload()
        try:
            control("launchctl", "enable", self._target)
            control("launchctl", "bootstrap", self._domain, str(self.file))
        except SupervisorError as error:
            raise SupervisorError(f"{error}\n{_NO_DESKTOP}") from None

    def remove(self) -> None:
        self._unload()
        self.file.unlink()

    def state(self) -> State:
        printed = self._printed() or ""
        if re.search(r"^\tstate = running", printed, re.MULTILINE):
            return State.RUNNING
        return State.FAILING if re.search(r"last exit code = [1-9]", printed) else State.STOPPED

    def outlive_logout(self) -> None:
        """No launch agent does."""

    def logout_caution(self) -> str | None:
        """Someone at a Mac expects their programs to end with their login."""
        return None

    def _unload(self) -> None:
        if self._printed() is None:
            return
        control("launchctl", "bootout", self._target)
        # `bootout` can return while the process is still leaving, and until it has left `bootstrap` is refused.
        deadline = time.monotonic() + 2 * _TIME_TO_STOP
        while self._printed() is not None and time.monotonic() < deadline:
            time.sleep(0.1)

    def _printed(self) -> str | None:
        """None when it is not loaded."""
        try:
            return control("launchctl", "print", self._target)
        except SupervisorError:
            return None
