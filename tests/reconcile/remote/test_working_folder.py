"""A followed project's one working folder: whatever commits do, what runs wrote is kept."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from apx.ledger import clones
from apx.reconcile.remote import working_folder
from apx.scheduler.manual import enqueue_run
from tests.support.apx import Apx, ProjectFolder, wait_for
from tests.support.remote import output_now


def folder_of(apx):
    return Path(apx.json("projects")[1]["folder"])


def set_aside(apx):
    """The text of each file that was set aside, by its path in the project."""
    folders = apx.home.glob("state/followed/*/set-aside/*/")
    return {
        str(file.relative_to(folder)): file.read_text()
        for folder in folders
        for file in folder.rglob("*")
        if file.is_file()
    }


@pytest.fixture
def run(apx, project, remote):
    """Follows the project, and runs a command in it as a routine."""

    def run(command):
        project.routine("step", action="shell", command=command)
        project.publish()
        apx.ok("apply", remote)
        apx.ok("routines", "run", "step")
        return apx.log("step")[0]["output"]

    return run


@pytest.fixture
def slow_run(apx, project, remote, tmp_path):
    """Starts a run that lasts until the function that it returns is called."""

    def start():
        wait = f"touch {tmp_path}/started; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
        project.file("data.txt", "first")
        project.routine("slow", action="shell", command=f"{wait}; cat data.txt; echo kept > report.txt")
        project.publish()
        apx.ok("apply", remote)
        process = apx.spawn("routines", "run", "slow")
        wait_for((tmp_path / "started").exists)

        def finish():
            (tmp_path / "go").touch()
            assert process.wait() == 0

        return finish

    return start


def test_new_runs_wait_for_an_update_and_an_hour_of_that_alerts(apx, project, slow_run, clock):
    finish = slow_run()
    folder = folder_of(apx)
    project.file("data.txt", "second")
    project.script("job.sh", "cat report.txt data.txt")
    second = project.publish()
    apx.ok("serve", "--once")
    assert apx.notices() == []

    clock.advance(minutes=61)
    apx.ok("serve", "--once")
    assert apx.outcomes("job") == []
    (alert,) = apx.notices()
    assert f"updated to {second[:7]} after the end of run 1" in alert

    finish()
    apx.ok("serve", "--once")
    assert apx.log("slow")[0]["output"] == "first"
    assert [(run["output"], run["commit"]) for run in apx.log("job")] == [("kept\nsecond", second)]
    assert apx.notices()[1:] == ["shop's folder is up to date, and its runs start again."]
    assert folder_of(apx) == folder


def test_the_daemon_updates_and_carries_on_as_soon_as_its_run_ends(apx, project, remote, workspace, tmp_path):
    project.routine("slow", action="shell", command=f"until [ -e {tmp_path}/go ]; do sleep 0.05; done")
    project.routine("job", action="shell", command="./job.sh")
    project.publish()
    apx.ok("apply", remote)
    apx.serve()
    enqueue_run(workspace, workspace.routine("slow"))
    wait_for(lambda: apx.outcomes("slow"))
    project.script("job.sh", "echo two")
    project.publish()
    apx.ok("apply", remote)
    enqueue_run(workspace, workspace.routine("job"))

    (tmp_path / "go").touch()

    wait_for(lambda: apx.outcomes("job") == ["ran"])
    assert apx.log("job")[0]["output"] == "two"


def test_run_now_says_what_it_waits_for(apx, project, remote, slow_run):
    finish = slow_run()
    project.script("job.sh", "echo two")
    project.publish()
    apx.ok("apply", remote)

    waiting = apx.spawn("routines", "run", "job")
    wait_for(lambda: "after the end of run 1" in waiting.log.read_text())
    finish()

    assert (waiting.wait(), apx.log("job")[0]["output"]) == (0, "two")


def test_off_and_removal_take_effect_during_a_long_run(apx, project, slow_run):
    gone = project.routine("gone", schedule="every 1h", action="shell", command="true")
    finish = slow_run()
    gone.unlink()
    project.routine("job", schedule="every 1h", action="shell", command="./job.sh", enabled=False)
    project.publish()

    apx.ok("serve", "--once")

    assert {routine["id"]: routine["enabled"] for routine in apx.json("routines")} == {"job": False, "slow": True}
    finish()


def test_a_force_push_back_during_a_run_loses_nothing(apx, project, slow_run):
    finish = slow_run()
    project.file("README.md", "New")
    project.publish()
    apx.ok("serve", "--once")
    project.git("reset", "--hard", "HEAD~")
    project.git("push", "--force", "../shop.git", "main")
    apx.ok("serve", "--once")
    finish()

    assert output_now(apx) == "one"
    assert (folder_of(apx) / "report.txt").read_text() == "kept\n"


@pytest.mark.parametrize("accident", ["removed", "moved and removed", "ledger lost", "older ledger"])
def test_data_outlives_the_projects_place_in_the_ledger(apx, project, remote, run, accident, workspace, tmp_path):
    run("true")
    workspace.ledger.copy_to(tmp_path / "older.db")
    workspace.close()
    run("mkdir data; echo kept > data/log")
    if accident == "moved and removed":
        shutil.copytree(tmp_path / "shop.git", tmp_path / "moved/shop.git")
        remote = (tmp_path / "moved/shop.git").as_uri()
        apx.ok("apply", remote, "--name", "shop")
    if "removed" in accident:
        apx.ok("projects", "rm", "shop")
    else:
        for file in apx.home.glob("state/ledger.db*"):
            file.unlink()
    if accident == "older ledger":
        shutil.copy(tmp_path / "older.db", apx.home / "state/ledger.db")
    project.script("job.sh", "cat data/log")
    project.commit()
    project.git("push", remote, "main")

    apx.ok("apply", remote)

    assert output_now(apx) == "kept"


def test_edits_to_data_stay_and_so_do_nested_repositories_and_environments(apx, project, run):
    project.file("log.csv", "a\n")
    project.file("queue.csv", "a\n")
    run("echo b >> log.csv; rm queue.csv; git init -q inner; echo c > inner/f; python3 -m venv --without-pip .venv")

    assert run(".venv/bin/python -c 'print(1)'; cat log.csv inner/f; test ! -e queue.csv") == "1\na\nb\nc"
    assert apx.notices() == []


def test_a_file_that_a_commit_stops_tracking_stays_if_a_run_wrote_it(apx, project, run):
    files = [project.file(name, "a\n") for name in ("log.csv", "old/notes.md")]
    run("echo b >> log.csv")
    for file in files:
        file.unlink()

    assert run("cat log.csv; test ! -e old") == "a\nb"


def test_what_a_commit_collides_with_is_set_aside_and_the_owner_is_told_where(apx, project, run):
    project.file(".gitignore", "ignored.txt\n")
    project.file("log.csv", "a\n")
    run("echo b >> log.csv; echo 1 > ignored.txt; echo 2 > file; mkdir dir; echo 3 > dir/x; echo same > same.txt")
    for name in ("log.csv", "ignored.txt", "file/inner", "dir"):
        project.file(name, "theirs\n")
    project.file("same.txt", "same\n")
    project.git("add", "--force", "ignored.txt")

    assert run("cat log.csv ignored.txt file/inner dir").split() == ["theirs"] * 4
    assert set_aside(apx) == {"log.csv": "a\nb\n", "ignored.txt": "1\n", "file": "2\n", "dir/x": "3\n"}
    (alert,) = apx.notices()
    assert "dir/x, file, ignored.txt, log.csv" in alert
    assert (Path(alert.split()[-1]) / "file").read_text() == "2\n"


def test_a_commit_is_never_written_through_a_link_that_a_run_made(apx, project, run, tmp_path):
    (tmp_path / "nas").mkdir()
    run(f"ln -s {tmp_path}/nas out")
    project.file("out/README.md", "theirs")

    assert run("cat out/README.md") == "theirs"
    assert os.listdir(tmp_path / "nas") == []


def test_edits_to_code_are_set_aside_and_undone_with_one_alert_however_often(apx, project, run):
    project.file("lib.py", "good\n")
    project.file("task", "echo task\n")
    project.routine("task", action="shell", command="sh task")
    run("for f in lib.p? tas? job.s? .apc/routines/new.yaml; do echo bad > $f; done")
    apx.ok("routines", "run", "step")

    assert (output_now(apx), output_now(apx, "task")) == ("one", "task")
    assert (folder_of(apx) / "lib.py").read_text() == "good\n"
    assert set(set_aside(apx)) == {"lib.py", "task", "job.sh", ".apc/routines/new.yaml"}
    assert len(apx.notices()) == 1


def test_a_module_that_a_run_edited_is_put_back_before_the_next_run_starts(apx, project, remote, clock):
    apx.configure(concurrency={"commands": 1})
    project.file("lib.py", "good\n")
    for name in ("job", "other"):
        project.routine(name, schedule="0 * * * *", action="shell", command="cat li?.p?; echo bad | tee li?.p? >&2")
    project.publish()
    apx.ok("apply", remote)
    clock.advance(minutes=61)

    apx.ok("serve", "--once")

    assert [run["output"].split()[0] for run in apx.json("runs")] == ["good", "good"]


def test_code_that_a_run_still_going_has_edited_is_run_by_no_other(apx, project, remote, tmp_path):
    project.file("lib.py", "print('good')\n")
    project.file("data.txt", "old\n")
    spoil = f"echo 'print(1)' | tee li?.p? data.txt; touch {tmp_path}/spoilt"
    wait = "until [ -e {} ]; do sleep 0.05; done".format
    project.routine("spoil", action="shell", command=f"{spoil}; {wait(tmp_path / 'go')}")
    gather = f"touch {tmp_path}/started; {wait(tmp_path / 'spoilt')}"
    project.routine("use", action="shell", pre=gather, command="python3 -Bc 'import lib'; cat data.txt")
    project.publish()
    apx.ok("apply", remote)
    user = apx.spawn("routines", "run", "use")
    wait_for((tmp_path / "started").exists)
    spoiler = apx.spawn("routines", "run", "spoil")

    user.wait()
    (tmp_path / "go").touch()
    spoiler.wait()

    assert apx.log("use")[0]["output"] == "good\nprint(1)"
    assert set_aside(apx) == {"lib.py": "print(1)\n"}
    assert "lib.py was set aside" in apx.notices()[0]


def test_beside_a_long_run_others_start_until_one_edits_code(apx, project, slow_run, clock):
    project.file("lib.py", "good\n")
    project.routine("spoil", action="shell", command="echo bad | tee li?.p?")
    finish = slow_run()
    apx.ok("routines", "run", "job")
    apx.ok("routines", "run", "spoil")
    clock.advance(minutes=61)
    apx.ok("serve", "--once")
    assert apx.outcomes("job") == ["ran"]

    finish()
    apx.ok("serve", "--once")

    assert apx.outcomes("job") == ["ran", "ran"]
    assert (folder_of(apx) / "lib.py").read_text() == "good\n"


@pytest.mark.parametrize("options", [(), ("--manual",)])
def test_a_program_that_a_run_has_just_made_can_be_used_at_once(apx, project, remote, options):
    make = "python3 -m venv --without-pip .venv"
    project.routine("job", pre=make, action="shell", command=".venv/bin/python -c 'print(1)'")
    project.publish()
    apx.ok("apply", remote, *options)

    assert apx.json("routines", "run", "job")["output"] == "1"
    assert apx.json("diff", "shop")["changes"] == []


@pytest.mark.parametrize("moment", ["fetch", "clean", "checkout"])
def test_sigterm_in_apx_diff_loses_nothing(apx, project, run, tmp_path, moment):
    run("mkdir data; echo kept > data/report.txt")
    project.script("job.sh", "cat data/report.txt")
    project.publish()
    # The signal comes from git itself, which then carries on without apx, as it would in life.
    stop = f'case " $* " in *" {moment} "*) kill $PPID; trap "touch {tmp_path}/done" EXIT;; esac'
    wrapper = ProjectFolder(tmp_path / "bin").script("git", f'{stop}\n{shutil.which("git")} "$@"')

    diff = apx.spawn("diff", "shop", env={"PATH": f"{wrapper.parent}:{os.environ['PATH']}"})

    assert diff.wait() == -signal.SIGTERM
    wait_for((tmp_path / "done").exists)
    assert output_now(apx) == "kept"


def test_a_command_may_name_a_script_by_its_full_path(apx, run):
    run("true")

    assert run(f"{folder_of(apx)}/job.sh") == "one"


def test_a_run_that_commits_its_data_keeps_it(apx, project, run):
    project.file("log.csv", "a\n")
    run("echo b >> log.csv; echo c > new.csv; git add -A; git commit -qm Data")

    assert run("cat log.csv new.csv") == "a\nb\nc"


class KilledError(BaseException):
    pass


@pytest.mark.parametrize("fatal_call", ["checkout-index", "ls-files", "--no-deref"])
def test_an_update_that_is_cut_short_is_finished_before_the_next(apx, project, remote, run, monkeypatch, fatal_call):
    project.file("prices.csv", "1\n")
    run("echo mine > new.txt")
    project.file("prices.csv", "2\n")
    project.file("new.txt", "theirs\n")
    project.publish()
    real_git = working_folder.git

    def dying_git(folder, *arguments, **options):
        if fatal_call in arguments:
            raise KilledError
        return real_git(folder, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(working_folder, "git", dying_git)
        with pytest.raises(KilledError):
            apx("apply", remote)
    project.git("revert", "--no-edit", "HEAD")

    assert run("cat prices.csv; test ! -e new.txt") == "1"
    assert set_aside(apx) == {"new.txt": "mine\n"}
    assert len(apx.notices()) == 1


def test_a_damaged_index_or_checkout_of_the_tip_is_made_again(apx, project, run):
    run("echo kept > data.txt")
    for index in apx.home.glob("state/followed/*/*/.git/*index"):
        index.write_text("damaged")

    assert run("cat data.txt") == "kept"


@pytest.mark.parametrize("relocate", [shutil.move, lambda old, new: shutil.copytree(old, new, symlinks=True)])
def test_the_folder_follows_a_moved_or_copied_home(apx, project, run, tmp_path, relocate):
    run("echo line >> log.txt; wc -l < log.txt")
    relocate(apx.home, tmp_path / "elsewhere")
    other = Apx(tmp_path / "elsewhere")

    assert output_now(other, "step").strip() == "2"
    assert folder_of(other).is_relative_to(other.home)
    assert [log.read_text() for log in apx.home.rglob("log.txt")] in ([], ["line\n"])


def test_force_pushes_do_not_grow_the_clone(apx, project, remote):
    apx.ok("apply", remote)
    for _ in range(5):
        project.file("big.bin", os.urandom(500_000))
        project.git("add", "--all")
        project.git("commit", "--amend", "-m", "Again")
        project.git("push", "--force", remote, "main")
        apx.ok("serve", "--once")

    objects = apx.home.glob("state/followed/*/*/.git/objects/**/*")
    assert sum(file.stat().st_size for file in objects) < 1_300_000


def test_the_ledger_knows_when_a_manual_project_was_fetched_and_what_waits(apx, project, remote, workspace, clock):
    apx.ok("apply", remote, "--manual")
    first = clones.remote_status(workspace.ledger, workspace.project("shop"))
    project.script("job.sh", "echo two")
    commit = project.publish()
    clock.advance(hours=1)

    apx.ok("diff", "shop")

    second = clones.remote_status(workspace.ledger, workspace.project("shop"))
    assert (first.waiting, second.waiting, apx.json("projects")[1]["waiting_commit"]) == (None, commit, commit)
    assert second.fetched >= first.fetched + 3600
    assert output_now(apx) == "one"
    assert ProjectFolder(folder_of(apx)).git("status", "--porcelain") == ""
