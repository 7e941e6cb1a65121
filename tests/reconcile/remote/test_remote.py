import time
from pathlib import Path

from apx.reconcile.apply import auto_apply
from apx.reconcile.remote import checkouts
from apx.scheduler.claims import Candidate, claim_all
from apx.system.git import without_password
from tests.support.apx import Apx, wait_for
from tests.support.remote import output_now


def test_a_reviewed_change_reaches_two_machines_and_a_revert_undoes_it(project, remote, tmp_path, clock):
    laptop, server = Apx(tmp_path / "laptop"), Apx(tmp_path / "server")
    for name, machine in (("laptop", laptop), ("server", server)):
        project.routine(name, schedule="every 1h", runs_on=[name], action="shell", command="echo old")
        machine.configure(machine=name)
    start = project.publish()
    for machine in (laptop, server):
        machine.ok("apply", remote)

    project.git("switch", "-c", "faster")
    project.routine("server", schedule="every 30m", runs_on=["server"], action="shell", command="echo new")
    project.commit("Run twice as often")
    comment = Apx(tmp_path / "ci").ok("diff", project.folder, "--base", "main", "--markdown").out
    assert "~ routine server\n    schedule: every 1h → every 30m\n    command: echo old → echo new" in comment
    assert "168 → 336 runs a week" in comment
    assert not (tmp_path / "ci").exists()

    project.git("switch", "main")
    project.git("merge", "--ff-only", "faster")
    merged = project.publish()
    for minutes in (0, 61):
        clock.advance(minutes=minutes)
        for machine in (laptop, server):
            machine.ok("serve", "--once")
    assert (laptop.outcomes("laptop"), laptop.outcomes("server"), server.outcomes("laptop")) == (["ran"], [], [])
    assert (server.log("server")[0]["output"], server.log("server")[0]["commit"]) == ("new", merged)

    project.git("revert", "--no-edit", "faster")
    reverted = project.publish()
    assert output_now(server, "server") == "old"
    history = [(entry["via"], entry["commit"], entry["author"]) for entry in server.json("history", "server")]
    assert history == [("commit", reverted, "Test"), ("commit", merged, "Test"), ("apply", start, "Test")]
    assert merged[:7] in server("history").out


def test_a_force_push_is_followed(apx, project, remote):
    apx.ok("apply", remote)
    project.git("checkout", "--orphan", "rewritten")
    project.git("branch", "-M", "main")
    project.script("job.sh", "echo rewritten")
    project.publish()

    assert output_now(apx) == "rewritten"


def test_an_invalid_commit_alerts_at_once_and_keeps_the_last_good_version(apx, project, remote):
    apx.ok("apply", remote)
    project.write("job.yaml", "shedule: x")
    project.publish()

    assert output_now(apx) == output_now(apx) == "one"
    (alert,) = apx.notices()
    assert "job.yaml:1" in alert


def test_an_unreachable_remote_changes_nothing_and_alerts_after_an_hour(apx, remote, tmp_path, clock):
    apx.ok("apply", remote)
    (tmp_path / "shop.git").rename(tmp_path / "away")

    assert (output_now(apx), apx.notices()) == ("one", [])
    clock.advance(minutes=61)
    assert output_now(apx) == "one"
    assert "cannot be fetched" in apx.notices()[0]


def test_a_file_that_a_run_deletes_stays_deleted_in_the_next_commit(apx, project, remote, tmp_path):
    wait = f"touch lock {tmp_path}/started; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    project.routine("slow", action="shell", command=f"{wait}; rm lock")
    project.routine("look", action="shell", command="ls")
    project.publish()
    apx.ok("apply", remote)
    running = apx.spawn("routines", "run", "slow")
    wait_for((tmp_path / "started").exists)
    project.publish()
    apx.ok("diff", "shop")
    apx.ok("serve", "--once")
    (tmp_path / "go").touch()
    assert running.wait() == 0

    assert output_now(apx, "look") == "job.sh"


def test_what_was_removed_while_apx_was_off_does_not_run_when_it_starts(apx, project, remote, clock):
    clock.set("2020-01-01")
    gone = project.routine("gone", schedule="every 1h", action="shell", command="true")
    project.publish()
    apx.ok("apply", remote)
    gone.unlink()
    project.publish()

    apx.serve()

    wait_for(lambda: "ran" in apx.outcomes("job"))
    assert apx.log("gone") == []


def test_a_remote_that_has_moved_is_given_its_new_address_by_name(apx, project, remote, tmp_path):
    apx.ok("apply", remote)
    (tmp_path / "shop.git").rename(tmp_path / "store.git")

    apx.ok("apply", tmp_path / "store.git", "--name", "shop")
    apx.ok("apply", tmp_path / "store.git")

    assert [(each["name"], each["remote"]) for each in apx.json("projects")][1:] == [("shop", f"{tmp_path}/store.git")]


def test_diff_against_a_revision_follows_links_and_sees_a_deleted_project(apx, project):
    project.file("shared/job.yaml", "action: shell\ncommand: bin/job.sh\n")
    project.script("tools/job.sh", "true")
    (project.routines / "job.yaml").symlink_to("../../shared/job.yaml")
    (project.folder / "bin").symlink_to("tools")
    project.commit()
    apx.ok("diff", "--base", "HEAD", "--exit-code")

    project.git("rm", "-r", ".apc")
    assert "- routine job" in apx.ok("diff", "--base", "HEAD").out


def test_only_commits_say_what_runs_in_a_followed_project(apx, remote):
    apx.ok("apply", remote)
    folder = Path(apx.json("projects")[1]["folder"])
    (folder / "job.sh").write_text("#!/bin/sh\necho tampered\n")
    (folder / ".apc/routines/extra.yaml").write_text("action: shell\ncommand: 'true'\n")

    assert output_now(apx) == "one"
    assert len(apx.json("routines")) == 1
    assert "follows a remote" in apx("routines", "off", "job").err


def test_a_branch_and_a_folder_of_a_remote_can_be_followed(apx, project, remote, tmp_path):
    project.git("switch", "-c", "live")
    project.file("ops/.apc/routines/where.yaml", "action: shell\ncommand: basename $PWD\n")
    project.commit()
    project.git("push", tmp_path / "shop.git", "live")

    assert "has no .apc folder" in apx("apply", remote, "--path", "ops").err
    apx.ok("apply", remote, "--branch", "live", "--path", "ops/")

    assert output_now(apx, "ops/where") == "ops"


def test_a_commit_that_removes_most_routines_is_held(apx, project, remote):
    files = [project.routine(name, action="shell", command="true") for name in "abc"]
    project.publish()
    apx.ok("apply", remote)
    for file in files:
        file.unlink()
    project.publish()

    assert output_now(apx) == "one"
    assert len(apx.json("routines")) == 4
    apx.ok("apply", "shop", "--force")
    assert len(apx.json("routines")) == 1


def test_a_password_in_a_url_is_never_shown(apx):
    said = apx("apply", "http://me:hunter2@127.0.0.1:9/shop.git")
    assert said.exit_code == 1
    assert "hunter2" not in said.text


def test_diff_against_a_revision_sees_scripts_and_keeps_markup_in_its_fence(apx, project):
    project.script("sub/job.sh", "echo one")
    project.file("sub/.apc/routines/job.yaml", "action: shell\ncommand: ./job.sh\n")
    project.commit()
    project.script("sub/job.sh", "echo two")
    project.file("sub/.apc/routines/new.yaml", "action: shell\ncommand: |\n  ````\n  <img src=x>\n")

    said = apx("diff", "sub", "--base", "HEAD", "--markdown", "--exit-code")

    assert said.exit_code == 3
    assert "~ script job.sh" in said.out
    assert said.out.startswith("### apx: 1 to add, 1 to change, 0 to remove.\n\n`````diff\n")
    assert said.out.endswith("\n`````\n")
    assert "knows no revision" in apx("diff", "--base", "nope").err


def test_locks_that_a_killed_git_left_in_the_checkout_stop_nothing(apx, project, remote, workspace):
    apx.ok("apply", remote)
    for name in ("index", "HEAD", "refs/apx/tip"):
        (workspace.project("shop").folder / ".git" / f"{name}.lock").touch()
    project.script("job.sh", "echo two")
    project.publish()

    assert output_now(apx) == "two"


def test_a_slot_is_not_claimed_in_a_checkout_that_a_new_commit_has_replaced(apx, project, remote, workspace, clock):
    apx.ok("apply", remote)
    clock.advance(minutes=61)
    stale = Candidate(workspace.routine("job"), workspace.project("shop"))
    project.file("README.md", "New")
    commit = project.publish()
    apx.ok("apply", remote)

    assert claim_all(workspace, [stale], "me", time.time(), time.time()) == []
    apx.ok("serve", "--once")
    assert [(run["outcome"], run["commit"]) for run in apx.log("job")] == [("ran", commit)]


def test_a_fetch_that_began_before_the_branch_was_moved_applies_nothing(apx, project, remote, workspace):
    apx.ok("apply", remote)
    on_main = workspace.project("shop")
    project.git("switch", "-c", "stable")
    project.script("job.sh", "echo stable")
    commit = project.commit()
    project.git("push", remote, "stable")
    apx.ok("apply", remote, "--branch", "stable")

    with checkouts.at_tip(workspace, on_main) as tip:
        auto_apply(workspace, tip)

    assert workspace.project("shop").revision == commit


def test_a_password_with_an_at_sign_is_hidden_whole():
    assert without_password("at https://me:p@ss@example.com/a@b.git") == "at https://example.com/a@b.git"
