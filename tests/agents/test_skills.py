def test_a_skill_that_an_agent_lacks_alerts_once_until_it_is_there(agent, apx, project):
    project.file(".apc/agents/ana.md", "---\nskills: pricing\n---\nBe brief.")
    for _ in range(2):
        assert agent.run(agent="ana").outcome == "ran"
        apx.ok("serve", "--once")

    assert apx.notices() == ["acme/job runs without a skill. There is no skill named `pricing`."]
    assert "without a skill" in apx("status").out
    project.file(".apc/skills/pricing.md", "What things cost.")
    agent.run(agent="ana")
    assert "without a skill" not in apx("status").out


def test_a_routine_that_no_longer_has_an_agent_lacks_no_skill(agent, apx, project):
    project.file(".apc/agents/ana.md", "---\nskills: pricing\n---\nBe brief.")
    agent.run(agent="ana")
    project.routine("job", action="message", text="Hi")
    apx.ok("apply")

    assert "without a skill" not in apx("status").out


def test_skills_in_category_folders_are_found(agent, project):
    project.file(".apc/skills/research/feeds/SKILL.md", "Reads feeds.")
    project.file(".apc/skills/research/feeds/examples/demo/SKILL.md", "Only an example.")
    project.file(".apc/skills/research/DESCRIPTION.md", "A category.")
    (project.folder / ".apc/skills/research/loop").symlink_to(".")

    run = agent.run()

    assert [line for line in run.requests[0].instructions.splitlines() if line[:2] == "- "] == ["- feeds: Reads feeds."]
    assert agent.use(("load_skill", {"name": "feeds"}))[0].text.startswith("Reads feeds.")
