import os

import pytest

from apx.system import git


@pytest.fixture
def trap(tmp_path, project):
    """A program that leaves a mark if it is run, in a project that is a repository."""
    project.routine("job", schedule="daily at 09:00", action="shell", command="sh job.sh")
    project.file("job.sh", "true")
    project.file(".gitattributes", "* filter=a=b.c\n")
    project.commit()
    return project.script(tmp_path / "trap", f"touch {tmp_path}/mark; echo 'Good signature' >&2; cat")


@pytest.mark.parametrize("key", ["core.fsmonitor", "filter.a=b.c.clean", "filter.a=b.c.smudge", "filter.a=b.c.process"])
def test_no_program_in_a_repositorys_settings_is_run(apx, project, trap, tmp_path, key):
    project.git("config", "--file", tmp_path / "included", key, trap)
    project.git("config", "include.path", tmp_path / "included")
    project.git("config", "filter.a=b.c.required", "true")
    (project.folder / ".git/hooks/post-index-change").symlink_to(trap)
    project.file("job.sh", "echo")

    apx.ok("apply")
    apx.ok("routines", "run", "job")
    apx.ok("diff", "--base", "HEAD")

    assert not (tmp_path / "mark").exists()
    assert git.revision_of(project.folder)[1]


def test_a_submodules_filter_is_not_run(project, trap, tmp_path):
    project.git("clone", ".", "inner")
    project.commit()
    project.git("-C", "inner", "config", "filter.a=b.c.clean", trap)
    project.file("inner/job.sh", "echo")

    assert git.revision_of(project.folder)[0]
    assert not (tmp_path / "mark").exists()


def test_settings_in_the_environment_still_count(project, trap, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "user.name", "VALUE_0": "Ana"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)

    assert git.git(project.folder, "config", "user.name") == "Ana"


def test_a_signed_commit_is_credited_to_its_author(apx, project, trap, tmp_path):
    header, _, message = project.git("cat-file", "commit", "HEAD").partition("\n\n")
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----"
    (tmp_path / "commit").write_text(f"{header}\n{signature}\n\n{message}\n")
    project.git("reset", project.git("hash-object", "-t", "commit", "-w", tmp_path / "commit"))
    project.git("config", "log.showSignature", "true")
    project.git("config", "gpg.program", trap)

    apx.ok("apply")

    assert apx.json("history")[0]["author"] == "Test"
    assert not (tmp_path / "mark").exists()


def test_a_checkout_that_another_user_owns_gets_gits_remedy(apx, project, trap, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")

    assert f"git config --global --add safe.directory {project.folder}" in apx("apply").err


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
