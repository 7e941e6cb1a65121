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
_LONGEST_RECALLED = 2048


@dataclass(frozen=True)
class Briefing:
    desk: Desk
    instructions: str
    choices: list[Choice]


async def brief(run: Run) -> Briefing:
    # Each extension's files are checked on the way, and there may be thousands.
    supplies = await run.workspace.aside(lambda workspace: supply.for_run(workspace, run.project))
    choices = servers.choose(servers.sources_of(run.workspace, run.project, supplies), run.spec.tools.servers)
    desk, instructions = await in_thread(lambda: _read_prose(run, [each.skills for each in supplies if each.skills]))
    return Briefing(desk, instructions, choices)


def recalled(run: Run) -> str:
    """It is fenced, since outside data may have had a hand in what the agent wrote."""
    if not run.spec.memory:
        return ""
    ledger, zone = run.workspace.ledger, run.config.zone
    notices = [
        f"{friendly(made, zone)}: {clip(text, _LONGEST_RECALLED)}"
        for made, text in memory.last_notices(ledger, run.routine.key, NOTICES_RECALLED)
    ]
    return prompts.paragraphs(
        prompts.data("Your notes from earlier runs:", run.mask(memory.notes(ledger, run.routine.key))),
        prompts.data("What you last told the owner:", run.mask("\n\n".join(notices))),
    )


def _read_prose(run: Run, supplied_skills: list[Path]) -> tuple[Desk, str]:
    home, folder = run.workspace.home, run.project.folder
    agent = profiles.find(home, folder, run.spec.agent)
    # An agent that is borrowed from Home brings Home's skills with it.
    is_borrowed = agent.file and not agent.file.is_relative_to(folder / profiles.FOLDER)
    shelf = shelf_of(home, [folder, home.project] if is_borrowed else [folder], agent.skills, supplied_skills)
    now = datetime.fromtimestamp(time.time(), run.config.zone_for(run.spec.timezone))
    agents_md = read_instructions(home, folder / "AGENTS.md") or ""
    instructions = prompts.instructions(agent, agents_md, profiles.memory_of(home, folder, agent), shelf.skills, now)
    return Desk(run, agent, shelf), instructions
