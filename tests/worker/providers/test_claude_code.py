from importlib.util import find_spec


def test_a_claude_code_that_cannot_be_used_is_explained(agent, monkeypatch, tmp_path):
    agent.configure(models={"default": {"provider": "claude-code", "name": "sonnet"}})
    agent.apply()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "there is no `claude`" in agent.run_applied().error

    program = tmp_path / ".local/bin/claude"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho '2.1.99 (Claude Code)'\n")
    program.chmod(0o755)
    fix = "claude update" if find_spec("claude_agent_sdk") else "`claude-code` extra"
    assert fix in agent.run_applied().error
