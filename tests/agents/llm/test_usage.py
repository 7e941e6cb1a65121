import pytest
import time_machine

from tests.support.models import Reply, error


@pytest.mark.parametrize(
    ("language", "rule"),
    [(None, "language of the owner's prompt"), ("es", "in Spanish"), ("pt_BR", "Portuguese"), ("Galego", "in Galego")],
)
def test_an_agent_is_told_the_language_of_the_config(agent, language, rule):
    agent.configure(language=language)

    assert rule in agent.run().requests[0].instructions


def test_a_routine_past_its_own_daily_tokens_calls_no_model_until_midnight(agent, apx):
    agent.configure(timezone="UTC")
    with time_machine.travel("2027-03-01 14:00Z"):
        runs = [agent.run(daily_tokens=200) for _ in range(4)]
        alerts = apx.notices()
    with time_machine.travel("2027-03-02 00:01Z"):
        runs.append(agent.run(daily_tokens=200))

    assert [len(run.requests) for run in runs] == [1, 1, 0, 0, 1]
    assert ["`daily_tokens` in its file" in alert for alert in alerts] == [True]


def test_a_fallback_shows_in_the_log_and_in_usage_and_alerts_once(agent, apx):
    agent.configure(models={"default": agent.model.config(fallback="spare"), "spare": agent.model.config()})

    def run_on(day, *replies):
        with time_machine.travel(f"2027-03-0{day} 12:00Z"):
            agent.run(*replies)
            apx.ok("serve", "--once")
        return [notice for notice in apx.notices() if "`spare`" in notice]

    outage = (error(429, "Too fast", retry_after=600), "SKIP")
    run_on(1, *outage)
    run_on(1, "SKIP")
    (alert,) = run_on(2, *outage)

    assert "Too fast" in alert
    assert [run["fallback"] for run in apx.log("job")] == ["spare", None, "spare"]
    assert "by fallback spare" in apx.ok("routines", "log", "job").out
    assert "a fallback model for 220 of its tokens" in apx.ok("usage", "--days", 3650).out
    run_on(4, "SKIP")
    assert len(run_on(5, *outage)) == 2
    assert "`spare`" in apx("status").text
    agent.configure()
    assert "`spare`" not in apx("status").text


def test_a_routine_that_is_priced_for_some_runs_only_has_a_partial_total(agent, apx):
    agent.run()
    agent.configure(models={"default": agent.model.config(name="gpt-4o")})
    agent.run(Reply("SKIP", tokens=(100_000, 0)))

    assert apx.ok("usage").out.count("$0.2500 or more") == 2
    assert apx.json("usage")[0]["unpriced_tokens"] == 110
