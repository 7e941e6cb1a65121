"""What the service runs: its name, its command and its environment."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from apx.errors import ApxError
from apx.panel.address import DEFAULT_HOST, DEFAULT_PORT
from apx.system.environment import allowed_environment
from apx.system.home import Home

# These belong to one login session, and would be stale after it. The system gives the service its own.
_LOGIN_VARIABLES = re.compile(r"TMPDIR|XDG_(?!\w+_(HOME|DIRS)$)\w+|LC_TERMINAL\w*")
# Python may need these to find apx at all.
_PYTHON_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH")
_FORBIDDEN_CHARACTERS = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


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
