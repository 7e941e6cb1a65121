import os
import shutil
import signal
import subprocess

from apx.ledger import runs
from tests.support.apx import is_running, soon, wait_for

BLOCKS = "echo $$ >> pids; until [ -e go ]; do sleep 0.05; done"


def names(apx):
    return {routine["id"]: routine["schedule"] for routine in apx.json("routines")}


def pids(project, count=1):
    file = project.folder / "pids"
    return wait_for(lambda: file.exists() and len(found := file.read_text().split()) >= count and found)


def test_saved_edits_take_effect_however_they_are_saved(apx, project):
    project.routine("job", action="shell", command="./job.sh")
    project.script("job.sh", "echo one")
    apx.ok("apply")
    serve = apx.serve()

    for minutes in range(11, 21):
        draft = project.write(".draft", f"schedule: every {minutes}m\naction: shell\ncommand: ./job.sh\n")
        if minutes % 2:
            (project.routines / "job.yaml").rename(project.routines / "job.yaml~")
        draft.rename(project.routines / "job.yaml")
        wait_for(lambda: names(apx) == {"job": f"every {minutes}m"})  # noqa: B023
    assert [entry["op"] for entry in apx.json("history")] == ["change"] * 10 + ["add"]

    project.script("job.sh", "echo two")
    wait_for(lambda: apx.json("history")[0]["kind"] == "script")

    for folder in (project.routines, project.routines.parent, project.routines.parent):
        shutil.rmtree(folder)
        for name in ("back", "after"):
            project.routine(name, action="shell", command="true", schedule=f"every {len(apx.json('history')) + 5}d")
            wait_for(lambda: not apx.json("diff")["changes"])

    project.routine("due", schedule=soon(2), action="message", text="On time")
    wait_for(lambda: "On time" in apx.notices())

    second = apx("serve", "--port", 0)
    assert (second.exit_code, f"process {serve.pid}" in second.err) == (1, True)
    assert apx.ok("serve", "--once").text == ""
    assert "No `apx serve`" not in apx("routines").err


def test_a_script_that_comes_later_and_the_target_of_a_link_are_watched(apx, project):
    project.file("shared/job.yaml", "action: shell\ncommand: ./job.sh\n")
    (project.routines / "job.yaml").symlink_to("../../shared/job.yaml")
    apx.ok("apply")
    apx.serve()

    project.script("job.sh", "true")
    wait_for(lambda: apx.json("history")[0]["kind"] == "script")
    project.file("shared/job.yaml", "action: shell\ncommand: ./job.sh\nschedule: every 1d\n")
    wait_for(lambda: names(apx) == {"job": "every 1d"})


def test_a_hold_clears_by_itself_when_git_is_back_on_the_branch(apx, project):
    project.commit()
    apx.ok("apply")
    apx.serve()
    project.git("switch", "-c", "try")
    project.routine("new", action="shell", command="true")
    wait_for(lambda: apx.json("status")["held"])

    project.git("switch", "main")

    wait_for(lambda: "new" in names(apx))


def test_config_edits_are_picked_up_and_a_broken_one_keeps_the_last_good(apx, project):
    project.routine("job", schedule="daily at 09:00", action="shell", command="true")
    apx.ok("apply")
    serve = apx.serve()

    apx.configure(timezone="Asia/Tokyo")
    wait_for(lambda: apx.json("routines")[0]["next"].endswith("T09:00:00+09:00"))
    (apx.home / "config.yaml").write_text("timezone: [")
    wait_for(lambda: "last good config" in serve.log.read_text())
    project.routine("job", schedule="daily at 10:00", action="shell", command="true")

    wait_for(lambda: apx.json("routines")[0]["next"].endswith("T10:00:00+09:00"))


def test_serve_once_and_run_now_at_the_same_moment_make_one_run_at_a_time(apx, project, clock):
    clock.set("2020-01-01")
    alone = "mkdir busy || touch overlapped; sleep 0.3; rmdir busy"
    project.routine("job", schedule="once at 2020-01-02", action="shell", command=alone)
    apx.ok("apply")

    others = [apx.spawn(*words) for words in [("serve", "--once")] * 2 + [("routines", "run", "job")] * 2]
    apx.serve()
    assert [other.wait() for other in others][:2] == [0, 0]
    wait_for(lambda: any(run["slot"] and run["finished"] for run in apx.log("job")))

    assert sum(bool(run["slot"]) for run in apx.log("job")) == 1
    assert not (project.folder / "overlapped").exists()


def test_a_killed_run_is_failed_and_its_processes_and_no_others_are_ended(apx, project, clock, workspace):
    clock.set("2020-01-01")
    apx.configure(concurrency={"commands": 2})
    project.routine("a", schedule="once at 2020-01-02", action="shell", command=f"setsid sh -c '{BLOCKS}' & {BLOCKS}")
    project.routine("b", schedule="once at 2020-01-03", action="shell", command=f"exec env -i /bin/sh -c '{BLOCKS}'")
    project.routine("queued", schedule="once at 2020-01-04", action="shell", command="true")
    apx.ok("apply")
    bystander = subprocess.Popen(["sleep", "60"], env={**os.environ, "APX_RUN": "1"})
    serve = apx.serve()
    leftovers = pids(project, 3)
    # One that clears its environment is known only by its id, which is written down just after it starts.
    wait_for(lambda: all(run.process for run in runs.running(workspace.ledger)))

    serve.kill()
    serve.wait()
    assert apx.spawn("serve", "--once").wait() == 0

    assert [(run["outcome"], run["error"]) for name in "ab" for run in apx.log(name)] == [("failed", "interrupted")] * 2
    assert apx.outcomes("queued") == ["ran"]
    wait_for(lambda: not any(map(is_running, leftovers)))
    assert bystander.poll() is None
    bystander.kill()


def test_run_now_refuses_while_it_runs_and_cancel_ends_it_without_post(apx, project):
    project.routine("job", action="shell", command=BLOCKS, post="touch post-ran")
    apx.ok("apply")
    running = apx.spawn("routines", "run", "job")
    (pid,) = pids(project)

    assert "already running" in apx("routines", "run", "job").err
    assert apx.log("job")[0]["outcome"] == "running"
    apx.ok("runs", "cancel", 1)

    assert running.wait() == 1
    assert (apx.log("job")[0]["error"], is_running(pid), apx.notices()) == ("cancelled", False, [])
    assert not (project.folder / "post-ran").exists()


def test_a_notice_survives_a_crash_during_post(apx, project):
    project.routine("job", action="message", text="Kept", post=BLOCKS, alert=False)
    apx.ok("apply")
    running = apx.spawn("routines", "run", "job")
    pids(project)
    running.kill()
    running.wait()

    assert (apx.log("job")[0]["error"], apx.notices()) == ("interrupted", ["Kept"])


def test_sigterm_stops_claiming_and_lets_a_run_finish(apx, project, clock):
    clock.set("2020-01-01")
    apx.configure(concurrency={"commands": 1})
    project.routine("first", schedule="once at 2020-01-02", action="shell", command=BLOCKS)
    project.routine("second", schedule="once at 2020-01-03", action="shell", command="true")
    apx.ok("apply")
    serve = apx.serve()
    pids(project)

    serve.send_signal(signal.SIGTERM)
    wait_for(lambda: "Stopping" in serve.log.read_text())
    project.file("go", "")

    assert serve.wait() == 0
    assert (apx.outcomes("first"), apx.outcomes("second")) == (["ran"], [])
