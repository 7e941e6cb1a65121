"""A fake service manager and home folder. A conftest that imports `system` keeps its tests from the real ones."""

import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from tests.support.apx import is_running, wait_for

# What needs no process of Python is done here: an installation makes about ten calls.
_FAKE_PROGRAM = """\
#!/bin/sh
cd {folder}
echo {program} "$@" >> calls
if [ -e {program}-refuses ]; then cat {program}-refuses >&2; exit 1; fi
case " $* " in
  *" daemon-reload "* | *" enable "*) ;;
  *" enable-linger "*) : > linger ;;
  *" show-user "*) if [ -e linger ]; then echo Linger=yes; else echo Linger=no; fi ;;
  *) exec {python} {program} "$@" ;;
esac
"""


class System:
    def __init__(self, folder):
        self.folder, self.programs, self.user_home = folder, folder / "bin", folder / "user"
        self.programs.mkdir(parents=True)
        self.user_home.mkdir()

    def has(self, *programs):
        python = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("fake_service_manager.py"))])
        for program in programs:
            script = _FAKE_PROGRAM.format(folder=shlex.quote(str(self.folder)), program=program, python=python)
            (self.programs / program).write_text(script)
            (self.programs / program).chmod(0o755)

    def refuses(self, program, words):
        (self.folder / f"{program}-refuses").write_text(words)

    def crashes_the_service(self):
        (self.folder / "crash").touch()

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    @property
    def files(self):
        return sorted(path for path in self.user_home.rglob("*") if path.suffix in (".service", ".plist"))

    @property
    def pids(self):
        return [pid for file in self.folder.glob("*.pid") if is_running(pid := int(file.read_text()))]


@pytest.fixture(autouse=True)
def system(tmp_path, monkeypatch):
    system = System(tmp_path / "system")
    system.has("systemctl", "loginctl")
    if sys.platform == "darwin":
        system.has("launchctl")
    monkeypatch.setenv("HOME", str(system.user_home))
    monkeypatch.setenv("PATH", f"{system.programs}{os.pathsep}{os.environ['PATH']}")
    for name in ("XDG_CONFIG_HOME", "SSH_AUTH_SOCK"):
        monkeypatch.delenv(name, raising=False)
    yield system
    for pid in system.pids:
        os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not system.pids)
