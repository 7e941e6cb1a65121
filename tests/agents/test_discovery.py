import json

from tests.support.agents import plain


def test_skills_in_category_folders_are_found(agent, project):
    project.file(".apc/skills/research/feeds/SKILL.md", "Reads feeds.")
    project.file(".apc/skills/research/feeds/examples/demo/SKILL.md", "Only an example.")
    project.file(".apc/skills/research/DESCRIPTION.md", "A category.")
    (project.folder / ".apc/skills/research/loop").symlink_to(".")

    run = agent.run()

    assert [line for line in run.requests[0].instructions.splitlines() if line[:2] == "- "] == ["- feeds: Reads feeds."]
    assert agent.use(("load_skill", {"name": "feeds"}))[0].text.startswith("Reads feeds.")


def test_an_agent_is_found_without_its_accents_but_an_exact_name_wins(agent, apx):
    apx.ok("agents", "add", "Tomás", "-p", "home")
    assert "You are Tomás" in agent.run(agent="tomas").requests[0].instructions

    apx.ok("agents", "add", "tomas", "-p", "home")
    assert "You are Tomas" in agent.run(agent="tomas").requests[0].instructions
    assert "You are Tomás" in agent.run(agent="TOMÁS").requests[0].instructions


def test_servers_at_the_top_of_the_file_are_read_and_edited_in_place(agent, apx, project):
    file = project.file(".apc/mcps.json", json.dumps({"$schema": "x", "shop": plain(project)}))

    assert agent.use(("shop__echo", {"text": "Hi"}))[0].text == "Hi"
    apx.ok("mcps", "add", "crm", "--url", "https://crm.example/mcp", "-p", "acme")
    apx.ok("mcps", "rm", "shop", "-p", "acme")
    assert json.loads(file.read_text()) == {"$schema": "x", "crm": {"url": "https://crm.example/mcp"}}
