"""cron mails whatever `apx serve --once` prints."""

import os
import pty
import subprocess
import sys

import pytest


@pytest.fixture
def due(apx, project):
    def due(command):
        project.routine("first", action="shell", command="true")
        project.routine("job", after="first", action="shell", command=command)
        apx.ok("apply")
        apx.ok("routines", "run", "first")

    return due


def test_a_pass_prints_nothing_unless_something_went_wrong(apx, due):
    due("true")
    assert apx.ok("serve", "--once").text == ""
    assert apx.outcomes("job") == ["ran"]

    due("exit 3")
    assert "acme/job: failed: The command exited with code 3" in apx.ok("serve", "--once").err


def test_on_a_terminal_a_pass_lists_its_runs(due):
    due("true")
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-m", "apx", "serve", "--once"], stderr=terminal, check=True)
    os.close(terminal)

    with open(screen, "rb", buffering=0) as shown:
        assert b"acme/job: ran" in shown.read(1000)
