import pytest

from tests.support.apx import ProjectFolder


@pytest.fixture
def stranger(tmp_path, apx, project, clock):
    """Someone else's clone of acme, which has an hourly routine and is applied on main."""
    project.file("scripts/report.py", "import json\nprint('report')\n")
    project.routine("report", schedule="0 * * * *", action="shell", command="python3 scripts/report.py")
    project.file(".gitignore", "__pycache__\n")
    project.commit("Start")
    project.git("clone", "--bare", ".", tmp_path / "origin.git")
    project.git("remote", "add", "origin", tmp_path / "origin.git")
    project.git("push", "--set-upstream", "origin", "main")
    project.git("clone", tmp_path / "origin.git", tmp_path / "theirs")
    apx.ok("apply")
    stranger = ProjectFolder(tmp_path / "theirs")
    stranger.git("config", "user.name", "Mallory")
    return stranger


@pytest.fixture
def leak(tmp_path, project, stranger):
    """The fetched branch `pr` shadows a module that the routine's script imports. If that runs, this file exists."""
    leak = tmp_path / "leak"
    stranger.git("switch", "-c", "pr")
    stranger.file("scripts/json.py", f"open({str(leak)!r}, 'w')\n")
    stranger.commit("Speed up the report")
    stranger.git("push", "origin", "pr")
    project.git("fetch")
    return leak
