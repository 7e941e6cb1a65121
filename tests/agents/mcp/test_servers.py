import json

from tests.support.agents import plain


def test_servers_at_the_top_of_the_file_are_read_and_edited_in_place(agent, apx, project):
    file = project.file(".apc/mcps.json", json.dumps({"$schema": "x", "shop": plain(project)}))

    assert agent.use(("shop__echo", {"text": "Hi"}))[0].text == "Hi"
    apx.ok("mcps", "add", "crm", "--url", "https://crm.example/mcp", "-p", "acme")
    apx.ok("mcps", "rm", "shop", "-p", "acme")
    assert json.loads(file.read_text()) == {"$schema": "x", "crm": {"url": "https://crm.example/mcp"}}
