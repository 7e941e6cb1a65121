import os

import pytest

from apx.system import git


@pytest.fixture
def install_git(tmp_path, monkeypatch):
    def install_git(answer):
        program = tmp_path / "bin" / "git"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\necho '{answer}'\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")

    return install_git


@pytest.mark.parametrize("version", ["2.31.0", "2.39.5 (Apple Git-154)", "2.100.1", "3.0.0.rc1"])
def test_a_git_that_is_new_enough_is_used(install_git, tmp_path, version):
    install_git(f"git version {version}")

    assert git.git(tmp_path, "log") == f"git version {version}"


def test_an_older_git_is_refused_and_the_doctor_says_so(apx, project, install_git):
    project.routine("hi", action="message", text="Hi")
    project.commit()
    install_git("git version 2.30.2")

    for command in (["apply"], ["doctor", "--offline"]):
        result = apx(*command)
        assert result.exit_code == 1
        assert "apx needs git 2.31 or later" in result.text
