import pytest

from tests.support.apx import EXAMPLES


@pytest.fixture(params=["named", "known by its prompt"])
def job(request, apx, agent, project, turn_on):
    """A routine from a template, as apx writes it and as the first release did."""
    apx.ok("apply")
    turn_on(EXAMPLES / "extensions/daily-brief")
    apx.ok("extensions", "add-routine", "daily-brief", "Morning brief", "--as", "job", "-p", "acme")
    file = project.routines / "job.yaml"
    assert "daily-brief" in file.read_text().partition("tools:")[2]
    if request.param != "named":
        file.write_text(file.read_text().partition("tools:")[0])
        apx.ok("apply")
    assert agent.run_applied().requests
    return file


def test_a_routine_whose_extension_is_off_fails_before_any_token(apx, agent, job):
    apx.ok("extensions", "off", "daily-brief")

    run = agent.run_applied()

    assert (run.outcome, run.requests) == ("failed", [])
    assert "apx extensions on daily-brief" in run.error


def test_removing_an_extension_names_its_routines_which_then_fail_until_told_to_go_without(apx, agent, project, job):
    project.routine("other", prompt="Hi")
    apx.ok("apply")

    assert "will fail: acme/job." in apx.ok("extensions", "rm", "daily-brief").out

    run = agent.run_applied()
    assert (run.outcome, run.requests) == ("failed", [])
    assert "daily-brief, which is not installed" in run.error
    job.write_text(job.read_text().partition("tools:")[0] + "tools: {extensions: []}\n")
    apx.ok("apply")
    assert agent.run_applied().requests


def test_clearing_an_extensions_key_fails_the_routines_that_need_it(apx, agent, turn_on):
    turn_on(EXAMPLES / "extensions/github-reviews", token="github-token")
    apx.ok("extensions", "secret", "github-reviews", "token", "--clear")

    run = agent.run(tools={"extensions": ["github-reviews"]})

    assert (run.outcome, run.requests) == ("failed", [])
    assert "github-reviews" in run.error


def test_the_plan_says_when_a_needed_extension_is_missing(apx, project):
    project.routine("job", prompt="Hi", tools={"extensions": ["crm"]})

    assert "It needs the extension crm, which is not installed" in apx.ok("diff").out
