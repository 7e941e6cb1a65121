"""Gathering what an agent starts a run with."""

import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from apx.agents import profiles, prompts, servers
from apx.agents.desk import Desk, Run
from apx.agents.servers import Choice
from apx.agents.skills import shelf_of
from apx.agents.texts import read_instructions
from apx.extensions import supply
from apx.ledger import memory
from apx.system.clock import friendly
from apx.system.output import clip
from apx.system.threads import in_thread

NOTICES_RECALLED = 3
_MAX_RECALLED_NOTICE_SIZE = 2048


@dataclass(frozen=True)
class Briefing:
    """What an agent starts a run with: its tool context, its instructions and its granted servers."""

    desk: Desk
    instructions: str
    choices: list[Choice]


async def brief(run: Run) -> Briefing:
    """Load the run's agent, skills and instructions, and select its MCP servers."""
    # This verifies each extension's files, and there may be thousands.
    resources = await run.workspace.aside(lambda workspace: supply.for_run(workspace, run.project))
    definitions = servers.sources_of(run.workspace, run.project, resources)
    grants = servers.choose(definitions, run.spec.tools.servers)
    extension_skills = [resource.skills for resource in resources if resource.skills]
    context, instructions = await in_thread(lambda: _load_agent(run, extension_skills))
    return Briefing(context, instructions, grants)


def recalled(run: Run) -> str:
    """Return the part of the prompt that holds the routine's notes and its last notices.

    They are marked as untrusted, since outside data may have influenced what the agent wrote.
    """
    if not run.spec.memory:
        return ""
    ledger, zone = run.workspace.ledger, run.config.zone
    notices = [
        f"{friendly(made, zone)}: {clip(text, _MAX_RECALLED_NOTICE_SIZE)}"
        for made, text in memory.last_notices(ledger, run.routine.key, NOTICES_RECALLED)
    ]
    return prompts.paragraphs(
        prompts.data("Your notes from earlier runs:", run.mask(memory.notes(ledger, run.routine.key))),
        prompts.data("What you last told the owner:", run.mask("\n\n".join(notices))),
    )


def _load_agent(run: Run, extension_skills: list[Path]) -> tuple[Desk, str]:
    home, folder = run.workspace.home, run.project.folder
    agent = profiles.find(home, folder, run.spec.agent)
    skill_projects = [folder]
    if agent.file and not agent.file.is_relative_to(folder / profiles.FOLDER):
        # An agent that is defined in Home brings Home's skills with it.
        skill_projects.append(home.project)
    skill_set = shelf_of(home, skill_projects, agent.skills, extension_skills)
    now = datetime.fromtimestamp(time.time(), run.config.zone_for(run.spec.timezone))
    agents_md = read_instructions(home, folder / "AGENTS.md") or ""
    agent_memory = profiles.memory_of(home, folder, agent)
    instructions = prompts.instructions(agent, agents_md, agent_memory, skill_set.skills, now)
    return Desk(run, agent, skill_set), instructions
