import json
import sys
from pathlib import Path

import pytest

from tests.support.agents import PLAIN_SERVER, declare, plain
from tests.support.apx import ProjectFolder
from tests.support.models import Reply, call

SOFIA = "\ufeff---\r\nname: Sofía\r\nmodel: inherit\r\nskills: refunds, gone\r\nlanguage: es\r\n---\r\nBe warm.\r\n"


def test_an_agent_gets_its_instructions_the_projects_its_memory_and_its_skills_names(agent, project):
    project.file(".apc/agents/sofia.md", SOFIA.encode())
    project.file(".apc/agents/sofia/memory.md", "Refunds stop at 500.")
    project.file("AGENTS.md", "We sell flour.")
    project.file(
        ".apc/skills/money-back/SKILL.md", b"---\r\nname: refunds\r\ndescription: Use when: asked\r\n---\r\nAsk why."
    )
    project.file(".apc/skills/pricing.md", "# Pricing\n\nWhat things cost.")

    run = agent.run(agent="Sofia")
    instructions = run.requests[0].instructions

    for told in ("You are Sofía", "Be warm.", "stop at 500", "We sell flour.", "- refunds: Use when: asked", "SKIP"):
        assert told in instructions
    assert "Ask why" not in instructions
    assert "pricing" not in instructions
    assert run.steps[0].text == "There is no skill named `gone`."
    assert "- pricing: What things cost." in agent.run().requests[0].instructions


def test_a_skill_is_loaded_on_demand_with_its_own_files_and_no_others(agent, project):
    project.file(".apc/skills/refunds/SKILL.md", "Ask why.")
    project.file(".apc/skills/refunds/forms/letter.txt", "Dear customer")
    project.file(".apc/skills/refunds/.env", "KEY=1")
    project.file(".apc/skills/broken.md", b"\xff")
    (project.folder / ".apc/skills/refunds/out").symlink_to(project.file("private.txt", "Private"))

    skill, letter, *refused = agent.use(
        *(
            ("load_skill", {"name": "Refunds", "file": file})
            for file in ("", "forms/letter.txt", "../broken.md", "out", ".env")
        ),
        ("load_skill", {"name": "refund"}),
    )

    assert skill.text.startswith("Ask why.")
    assert skill.text.endswith(":\nforms/letter.txt")
    assert letter.text == "Dear customer"
    assert {result.kind for result in refused} == {"refused"}


def test_an_agent_that_the_project_lacks_comes_from_home_with_its_model_and_skills(agent, apx, project):
    home = ProjectFolder(apx.home / "home")
    home.file(".apc/agents/clerk.md", "---\nmodel: deep\n---\nKeep the books.")
    home.file(".apc/skills/sums.md", "Adding up.")
    agent.configure(models={"default": agent.model.config(), "deep": agent.model.config(name="wise")})

    (request,) = agent.run(agent="clerk").requests

    assert request.body["model"] == "wise"
    assert "Keep the books." in request.instructions
    assert "- sums:" in request.instructions
    assert agent.run(agent="clerk", model="default").requests[0].body["model"] == "scripted"


def test_a_link_cannot_put_a_private_file_in_the_prompt(agent, apx, project):
    (project.folder / "AGENTS.md").symlink_to(apx.home / "config.yaml")

    run = agent.run()

    assert (run.outcome, run.requests) == ("failed", [])
    assert "is a link" in run.error


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"agent": "tomas"}, "apx agents add tomas"),
        ({"model": "defualt"}, "Did you mean `default`?"),
        ({"tools": {"servers": ["crm.list_*"]}}, "no server named `crm`"),
    ],
)
def test_what_is_missing_shows_in_the_plan_and_fails_the_run_for_nothing(agent, apx, project, keys, fix):
    project.routine("job", prompt="Look.", **keys)
    assert fix in apx.ok("diff").out

    run = agent.run(**keys)

    assert (run.outcome, run.requests) == ("failed", [])
    assert fix in run.error


def test_memory_keeps_the_notes_of_runs_that_succeed_and_the_last_three_notices(agent):
    for number in range(4):
        agent.run(call("remember", notes=f"Note {number}"), f"Notice {number}", memory=True)
    agent.run(call("remember", notes="Never told"), Reply("Cut", cut_off=True), memory=True)

    run = agent.run(call("remember", notes="é" * 2049), "Done.", memory=True)
    prompt = run.requests[0].prompt

    assert [text in prompt for text in ("Note 3", "Note 2", "Never told")] == [True, False, False]
    assert [f"Notice {number}" in prompt for number in range(4)] == [False, True, True, True]
    assert "Not saved" in run.requests[1].results[0]
    assert "Note 3" not in agent.run().requests[0].prompt


def test_a_dry_run_shows_what_a_real_one_sends_and_sends_nothing(agent, apx):
    (request,) = agent.run(pre="echo flour", tools={"write": ["reports/"]}).requests

    shown = " ".join(apx.ok("routines", "run", "job", "--dry-run").out.split())

    assert " ".join(request.prompt.split()) in shown
    assert ", ".join(request.tools) in shown
    assert "scripted" in shown
    assert len(agent.model.requests) == 1


def test_agents_are_added_and_listed(apx, project):
    apx.ok("apply")
    apx.ok("agents", "add", "Tomas")

    assert [(each["slug"], each["name"]) for each in apx.json("agents")] == [("home", "Home"), ("tomas", "Tomas")]
    assert "tomas" in apx.ok("agents").out
    assert "already" in apx("agents", "add", "tomas").err
    assert "cannot name" in apx("agents", "add", "../x").err
    assert len(apx.json("agents", "--project", "home")) == 1


def test_an_extension_that_is_on_lends_its_skills_and_servers(agent, apx, project, tmp_path):
    kit = ProjectFolder(tmp_path / "kit")
    kit.file("skills/brief/SKILL.md", "Keep it brief.")
    kit.file("server.py", Path(PLAIN_SERVER).read_bytes())
    mcp = {"crm": {"command": sys.executable, "args": ["-S", "./server.py"]}}
    kit.file(
        "apx-extension.json", json.dumps({"id": "kit", "name": "Kit", "version": "1", "skills": "skills", "mcp": mcp})
    )
    project.file(".apc/agents/clerk.md", "---\nskills: []\n---\n")
    declare(project, crm=plain(project))
    apx.ok("extensions", "install", kit.folder)
    apx.ok("extensions", "on", "kit")

    results = agent.use(
        ("load_skill", {"name": "brief"}),
        ("kit-crm__echo", {"text": "Hello"}),
        agent="clerk",
        tools={"servers": ["kit-crm.echo"]},
    )

    assert [result.text for result in results] == ["Keep it brief.", "Hello"]
    assert [server["name"] for server in apx.json("mcps")] == ["crm", "kit-crm"]
