import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

_WITHOUT_NETWORK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


def test_a_claude_code_that_cannot_be_used_is_explained(agent, monkeypatch, tmp_path):
    agent.configure(models={"default": {"provider": "claude-code", "name": "sonnet"}})
    agent.apply()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "there is no `claude`" in agent.run_applied().error

    program = tmp_path / ".local/bin/claude"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho '2.1.99 (Claude Code)'\n")
    program.chmod(0o755)
    fix = "claude update" if find_spec("claude_agent_sdk") else "`claude-code` extra"
    assert fix in agent.run_applied().error


@pytest.mark.timeout(180)
def test_the_real_claude_code_in_a_network_of_its_own(tmp_path):
    environment = {"PATH": _PATH, "HOME": str(tmp_path), "TMPDIR": str(tmp_path), "APX_TEST_ISOLATED": "1"}
    if not find_spec("claude_agent_sdk"):
        pytest.skip("This needs the `claude-code` extra.")
    if not shutil.which("unshare") or subprocess.run([*_WITHOUT_NETWORK, "true"], env=environment).returncode:
        pytest.skip("This needs `unshare`, `ip` and the right to make a network namespace.")
    tests = Path(__file__).with_name("claude_code_isolated.py")
    command = [*_WITHOUT_NETWORK, sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", tests]

    finished = subprocess.run(command, env=environment, capture_output=True, text=True)

    assert finished.returncode == 0, finished.stdout + finished.stderr
