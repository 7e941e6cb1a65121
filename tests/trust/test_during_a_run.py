import pytest

from apx.system.git import git
from apx.trust.checkout import why_foreign
from tests.support.agents import declare, plain, started, survivors
from tests.support.models import call

REFUSAL = "was not made in this clone"


def test_a_running_command_is_stopped_before_it_gets_to_the_new_files(apx, project, leak):
    command = "git switch -q pr; sleep 20; python3 scripts/report.py"
    project.routine("slow", schedule="0 * * * *", action="shell", command=command)
    apx.ok("apply")

    assert "It was stopped, because acme's checkout" in apx("routines", "run", "slow").text
    assert apx.outcomes("slow") == ["failed"]
    assert not leak.exists()


def test_a_switch_to_the_owners_branch_stops_nothing(apx, project, leak):
    command = "git switch -qc mine; git commit -q --allow-empty -m Mine; sleep 0.3"
    project.routine("slow", schedule="0 * * * *", action="shell", command=command)
    apx.ok("apply")

    apx.ok("routines", "run", "slow")

    assert apx.outcomes("slow") == ["ran"]


def test_an_agent_calls_no_tool_after_the_switch_and_its_server_ends(agent, project, leak):
    def switch_and_read(request):
        project.git("switch", "pr")
        return call("read_file", path="scripts/json.py")

    declare(project, files=plain(project))

    run = agent.run(switch_and_read, "Done.")

    assert run.outcome == "failed"
    assert REFUSAL in run.error
    assert len(run.requests) == 1
    assert not [step for step in run.steps if step.kind == "result"]
    assert started(project)
    assert survivors(project) == []


def test_the_model_is_not_given_a_result_that_the_switch_overtook(agent, project, leak):
    commands = {"show": "git switch -q pr; cat scripts/json.*"}

    run = agent.run(call("show"), "Done.", tools={"commands": commands})

    assert REFUSAL in run.error
    assert len(run.requests) == 1


def test_a_pull_that_rebases_the_projects_branch_onto_new_work_is_not_foreign_halfway(apx, project, stranger, leak):
    stranger.git("switch", "main")
    stranger.file("theirs.txt", "New")
    stranger.commit()
    project.file("mine.txt", "New")
    project.commit()
    project.git("fetch", stranger.folder, "main")
    with pytest.raises(AssertionError):
        project.git("rebase", "--exec", "false", "FETCH_HEAD")

    apx.ok("routines", "run", "report")

    project.git("checkout", "--detach", "origin/pr")
    assert REFUSAL in apx("routines", "run", "report").text


def test_a_refusal_is_not_given_from_answers_that_the_owners_git_overtook(project, workspace, leak, monkeypatch):
    def switch_back_meanwhile(*arguments, **options):
        answer = git(*arguments, **options)
        project.git("switch", "main")
        return answer

    project.git("switch", "pr")
    monkeypatch.setattr("apx.trust.history.git", switch_back_meanwhile)

    assert why_foreign(workspace, workspace.project("acme")) is None
