import pytest


@pytest.fixture
def run(apx, project):
    def run(command):
        project.routine("job", action="shell", command=command)
        apx.ok("apply")
        return apx.json("routines", "run", "job")

    return run


@pytest.mark.parametrize("command", ["./backup.sh &", "./backup.sh & echo started", "./starts-it.sh"])
def test_a_run_that_cuts_a_background_job_short_fails(run, project, command):
    project.script("backup.sh", "sleep 300")
    project.script("starts-it.sh", "./backup.sh &")

    entry = run(command)

    assert entry["outcome"] == "failed"
    assert "Add `wait`" in entry["error"]


def test_a_job_that_the_command_has_killed_may_be_slow_to_go(run):
    assert run("trap '' USR2; sleep 300 & kill -USR2 $!")["outcome"] == "ran"
