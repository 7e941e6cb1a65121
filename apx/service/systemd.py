"""The service as a systemd user unit."""

import contextlib
import os
import re
import shlex
from pathlib import Path

from apx.service.definition import ServiceDefinition, service_name
from apx.service.supervisor import ServiceState, SupervisorError, run_supervisor_command
from apx.system.home import Home

_UNIT = """\
# `apx service install` writes this file anew each time. Keep your own settings in `systemctl --user edit`.
[Unit]
Description=apx, which runs an agent's routines
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec=5
# Only apx is told to stop, so that it can let its runs finish.
KillMode=mixed
# Each run's own timeout bounds that wait.
TimeoutStopSec=infinity
# A command that runs out of memory fails its own run and no other.
OOMPolicy=continue
StandardOutput=journal
StandardError=journal
SyslogIdentifier=apx

[Install]
WantedBy=default.target
"""
# systemd refuses a program whose path has a quote or a backslash, and cannot escape a `$` there. An argument may have
# them, so such a path is passed to a launcher.
_FORBIDDEN_IN_PROGRAM = re.compile(r"""["'\\$]""")
_LAUNCHER = "/usr/bin/env"
_NO_MANAGER_HINT = (
    "Log in as this user directly, not through `su` or `sudo`. "
    "Where there is no systemd, as in a container, run `apx serve` yourself or `apx serve --once` from cron."
)


class Systemd:
    def __init__(self, home: Home) -> None:
        self.name = f"{service_name(home)}.service"
        self.file = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / "systemd/user" / self.name
        self.logs = f"journalctl --user-unit {self.name}"

    def render(self, definition: ServiceDefinition) -> bytes:
        command = definition.command
        if _FORBIDDEN_IN_PROGRAM.search(command[0]):
            command = (_LAUNCHER, *command)
        return _UNIT.format(
            command=" ".join(_quote(word).replace("$", "$$") for word in command),
            environment="\n".join(f"Environment={_quote('='.join(pair))}" for pair in definition.env.items()),
        ).encode()

    def parse(self, content: bytes) -> ServiceDefinition:
        command = [word.replace("$$", "$") for word in _parse_setting("ExecStart", content)]
        if not command:
            raise ValueError("it has no ExecStart")
        env = dict(word.split("=", 1) for word in _parse_setting("Environment", content))
        if command[0] == _LAUNCHER:
            command = command[1:]
        return ServiceDefinition(tuple(command), env)

    def start(self) -> None:
        try:
            _systemctl("daemon-reload")
        except SupervisorError as error:
            raise SupervisorError(f"{error}\n{_NO_MANAGER_HINT}") from None
        # Enable it by path, since systemd's own XDG_CONFIG_HOME may not be this shell's.
        _systemctl("enable", str(self.file))
        _systemctl("restart", self.name, stops=True)

    def stop(self) -> None:
        _systemctl("stop", self.name, stops=True)

    def remove(self) -> None:
        _systemctl("disable", "--now", self.name, stops=True)
        self.file.unlink(missing_ok=True)
        _systemctl("daemon-reload")

    def state(self) -> ServiceState:
        properties = _systemctl("show", "--property=ActiveState,SubState", self.name).split()
        if "ActiveState=failed" in properties or "SubState=auto-restart" in properties:
            return ServiceState.FAILING
        if "ActiveState=active" in properties:
            return ServiceState.RUNNING
        return ServiceState.STOPPED

    def enable_linger(self) -> None:
        with contextlib.suppress(SupervisorError):
            run_supervisor_command("loginctl", "--no-ask-password", "enable-linger", str(os.getuid()))

    def logout_warning(self) -> str | None:
        with contextlib.suppress(SupervisorError):
            if "Linger=yes" in run_supervisor_command("loginctl", "show-user", "--property=Linger", str(os.getuid())):
                return None
        return 'It runs only while you are logged in. To start it at boot: sudo loginctl enable-linger "$USER"'


def _systemctl(*arguments: str, stops: bool = False) -> str:
    return run_supervisor_command("systemctl", "--user", *arguments, stops=stops)


def _quote(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _parse_setting(setting: str, content: bytes) -> list[str]:
    lines = re.findall(rf"^{setting}=(.*)", content.decode(), re.MULTILINE)
    return [word.replace("%%", "%") for line in lines for word in shlex.split(line)]
