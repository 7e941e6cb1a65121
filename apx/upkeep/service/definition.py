"""What the service runs and with which environment, whichever system supervises it."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path

from apx.errors import ApxError
from apx.panel.address import DEFAULT_PORT
from apx.system.environment import allowed_environment
from apx.system.home import Home

# These describe one login, and would be stale after it. The system gives the service its own.
_OF_THIS_LOGIN = re.compile(r"TMPDIR|XDG_(?!\w+_(HOME|DIRS)$)\w+|LC_TERMINAL\w*")
# Python may need these to find apx at all.
_OF_THIS_PYTHON = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH")
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Definition:
    command: tuple[str, ...]
    env: Mapping[str, str]

    @property
    def port(self) -> int:
        given = (value for flag, value in pairwise(self.command) if flag == "--port" and value.isdecimal())
        return int(next(given, DEFAULT_PORT))


def name_for(home: Home) -> str:
    """Each home has a service of its own."""
    if home.root == Path("~/.apx").expanduser().resolve():
        return "apx"
    return f"apx-{hashlib.sha256(os.fsencode(home.root)).hexdigest()[:8]}"


def free_port(others: Iterable[Definition]) -> int:
    taken = {other.port for other in others}
    return next(port for port in count(DEFAULT_PORT) if port not in taken)


def from_this_shell(home: Home, port: int) -> Definition:
    """The file is no place for a credential, so it gets little more than what commands may see."""
    env = {name: value for name, value in allowed_environment().items() if not _OF_THIS_LOGIN.fullmatch(name)}
    env |= {name: os.environ[name] for name in _OF_THIS_PYTHON if name in os.environ}
    env["APX_HOME"] = str(home.root)
    for name, value in {"The path to Python": sys.executable, **env}.items():
        if _UNWRITABLE.search(value):
            raise ApxError(f"{name} holds a character that a service's file cannot: {value!a}. Change it first.")
    # Without -P, a file in the folder where it starts could stand in for a module.
    return Definition((sys.executable, "-P", "-m", "apx", "serve", "--port", str(port)), dict(sorted(env.items())))
