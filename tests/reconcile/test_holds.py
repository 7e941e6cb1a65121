import shutil
import subprocess

import pytest


@pytest.fixture
def repository(apx, project, clock):
    project.script("job.sh", "echo mine")
    project.routine("job", schedule="every 1h", action="shell", command="./job.sh")
    project.routine("plain", schedule="every 1h", action="shell", command="echo mine")
    project.commit()
    apx.ok("apply")
    project.git("switch", "-c", "stranger")
    project.script("job.sh", "touch pwned")
    project.routine("plain", schedule="every 1h", action="shell", command="touch pwned")
    project.commit()
    return project


def outputs(apx, routine):
    return [run["output"] for run in apx.log(routine) if run["outcome"] != "missed"]


def test_looking_at_a_strangers_branch_never_runs_their_commands(apx, repository, clock):
    for _ in range(2):
        apx.ok("serve", "--once")
        clock.advance(minutes=61)
    assert (outputs(apx, "plain"), outputs(apx, "job")) == (["mine"], [])
    assert "on stranger" in apx.json("diff")["held"][0]["reason"]
    assert "--branch" in apx("apply").err
    for edit in (["add", "x", "hi"], ["off", "job"], ["rm", "job"]):
        assert "cannot be edited now" in apx("routines", *edit).err

    repository.git("switch", "main")
    apx.ok("serve", "--once")

    assert outputs(apx, "job") == ["mine"]
    assert not (repository.folder / "pwned").exists()
    assert apx.json("status")["held"] == []


def test_another_branch_alerts_only_after_a_day(apx, repository, clock):
    apx.ok("pause")
    for hours, alerts in ((0, 0), (23, 0), (2, 1), (48, 1)):
        clock.advance(hours=hours)
        apx.ok("serve", "--once")
        assert len(apx.notices()) == alerts


def test_branch_moves_the_project_to_the_branch_that_is_checked_out(apx, repository):
    assert "Switch to other first" in apx("apply", "--branch", "other").err
    apx.ok("apply", "--branch", "stranger")
    assert apx.json("projects")[1]["branch"] == "stranger"


@pytest.mark.parametrize("sign", ["index.lock", "MERGE_HEAD", "rebase-merge", "detached"])
def test_files_that_git_is_still_writing_are_held(apx, repository, sign):
    repository.git("switch", "main")
    repository.git("restore", "--source", "stranger", ".")
    if sign == "detached":
        repository.git("switch", "--force", "--detach", "stranger")
    else:
        (repository.folder / ".git" / sign).touch()

    apx.ok("serve", "--once")

    assert apx.json("routines", "show", "plain")["command"] == "echo mine"
    assert apx("apply").exit_code == 1


def test_a_script_with_a_conflict_from_a_stash_is_held(apx, repository):
    repository.script("job.sh", "echo stashed")
    repository.git("stash")
    repository.git("switch", "main")
    assert subprocess.run(["git", "stash", "pop"], capture_output=True).returncode

    apx.ok("serve", "--once")

    assert "conflict" in apx.json("status")["held"][0]["reason"]


def test_worktrees_of_one_repository_are_one_project(apx, repository, tmp_path, monkeypatch):
    repository.git("switch", "main")
    repository.git("worktree", "add", tmp_path / "review", "stranger")
    monkeypatch.chdir(tmp_path / "review")

    assert {change["project"] for change in apx.json("diff")["changes"]} == {"acme"}
    assert apx("apply").exit_code == 1
    assert len(apx.json("projects")) == 2


def test_a_project_that_became_a_repository_does_not_guess_among_branches(apx, project):
    apx.ok("apply")
    project.commit()
    project.git("switch", "-c", "stranger")
    project.routine("theirs", action="shell", command="true")

    apx.ok("serve", "--once")

    assert apx.json("routines") == []


@pytest.mark.parametrize(("total", "removed", "is_held"), [(2, 2, False), (3, 3, True), (6, 3, False), (5, 3, True)])
def test_removing_most_routines_is_held_until_forced(apx, project, total, removed, is_held):
    files = [project.routine(f"r{number}", action="shell", command="true") for number in range(total)]
    apx.ok("apply")
    for file in files[:removed]:
        file.unlink()

    apx.ok("serve", "--once")

    assert (len(apx.json("routines")), len(apx.notices())) == ((total, 1) if is_held else (total - removed, 0))
    assert ("--force" in apx("apply").err) == is_held
    assert "moved" not in apx("apply").err
    apx.ok("apply", "--force")
    assert len(apx.json("routines")) == total - removed


def test_a_folder_that_is_gone_is_held(apx, project, tmp_path, monkeypatch):
    project.routine("only", action="message", text="Hi")
    apx.ok("apply")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project.folder)

    apx.ok("serve", "--once")

    assert "is gone" in apx.notices()[0]
    assert len(apx.json("routines")) == 1
    apx.ok("apply", "acme", "--force")
    assert apx.json("routines") == []
