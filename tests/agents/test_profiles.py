def test_an_agent_is_found_without_its_accents_but_an_exact_name_wins(agent, apx):
    apx.ok("agents", "add", "Tomás", "-p", "home")
    assert "You are Tomás" in agent.run(agent="tomas").requests[0].instructions

    apx.ok("agents", "add", "tomas", "-p", "home")
    assert "You are Tomas" in agent.run(agent="tomas").requests[0].instructions
    assert "You are Tomás" in agent.run(agent="TOMÁS").requests[0].instructions
