"""Driving apx as its owner would."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import psutil
import yaml

from apx import cli

REPOSITORY = Path(__file__).parents[2]
EXAMPLES = REPOSITORY / "examples"


@dataclass
class CliResult:
    exit_code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


class Apx:
    def __init__(self, home):
        self.home = home
        self.processes = []

    def __call__(self, *arguments, stdin=""):
        """Runs a command in this process, where a test can move the clock."""
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch("sys.stdin", io.StringIO(stdin)),
            mock.patch.dict(os.environ, APX_HOME=str(self.home)),
        ):
            exit_code = cli.run([str(argument) for argument in arguments])
        return CliResult(exit_code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def ok(self, *arguments, stdin=""):
        said = self(*arguments, stdin=stdin)
        assert said.exit_code == 0, said.text
        return said

    def json(self, *arguments):
        said = self(*arguments, "--json")
        assert said.out, said.err
        return json.loads(said.out)

    def log(self, routine):
        """Newest first."""
        return self.json("routines", "log", routine, "--limit", 1000)

    def outcomes(self, routine):
        """Oldest first."""
        return [run["outcome"] for run in reversed(self.log(routine))]

    def notices(self):
        """Their texts, oldest first."""
        return [notice["text"] for notice in reversed(self.json("inbox"))]

    def configure(self, **config):
        self.home.mkdir(exist_ok=True)
        (self.home / "config.yaml").write_text(yaml.safe_dump(config))

    def spawn(self, *arguments, env=None):
        """Starts a command as a real process, which is ended with the test. Its output goes to `process.log`."""
        self.home.mkdir(exist_ok=True)
        log = self.home / f"process-{len(self.processes)}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", "apx", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env={**os.environ, "APX_HOME": str(self.home), **(env or {})},
            )
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, env=None):
        """A real `apx serve`, ready. `process.url` is the panel's address with its sign-in token."""
        process = self.spawn("serve", "--port", 0, env=env)
        wait_for(lambda: "http://" in process.log.read_text() or process.poll() is not None)
        assert process.poll() is None, process.log.read_text()
        address = re.search(r"http://[^?\s]+", process.log.read_text())[0]
        process.url = f"{address}?token={(self.home / 'state' / 'panel-token').read_text()}"
        return process


class ProjectFolder:
    def __init__(self, folder):
        self.folder = folder
        self.routines = folder / ".apc" / "routines"
        self.routines.mkdir(parents=True, exist_ok=True)

    def file(self, path, text):
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    def write(self, name, text):
        """A file in `.apc/routines`."""
        return self.file(self.routines / name, text)

    def routine(self, routine_id, **keys):
        return self.write(f"{routine_id}.yaml", yaml.safe_dump(keys, sort_keys=False))

    def script(self, path, body):
        script = self.file(path, f"#!/bin/sh\n{body}\n")
        script.chmod(0o755)
        return script

    def git(self, *arguments):
        done = subprocess.run(["git", *map(str, arguments)], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, message="Change"):
        """Commits everything, in a new repository if need be, and returns the commit."""
        if not (self.folder / ".git").exists():
            self.git("init")
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


class Clock:
    def __init__(self, traveller):
        self._traveller = traveller

    def set(self, text):
        self._traveller.move_to(moment(text))

    def advance(self, **length):
        self._traveller.shift(timedelta(**length))


def moment(text):
    """ISO 8601, in UTC unless it says otherwise."""
    parsed = datetime.fromisoformat(text)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def soon(seconds=1):
    """A `once` schedule that is nearly due."""
    return f"once at {datetime.fromtimestamp(int(time.time() + seconds + 1), UTC).isoformat()}"


def wait_for(condition, seconds=40):
    """Its first true value. The limit is there to end a broken test, not to measure speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "This never came true."
        time.sleep(0.03)
    return value


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
