"""Gathering what an agent starts a run with."""

import asyncio
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from apx.agents import profiles, prompts, servers
from apx.agents.desk import Desk, Run
from apx.agents.protocol import WorkerLostError
from apx.agents.servers import Choice
from apx.agents.skills import shelf_of
from apx.agents.texts import read_instructions
from apx.agents.tool import Tool
from apx.agents.visit import Visit
from apx.errors import ApxError
from apx.extensions import supply
from apx.ledger import conditions, memory
from apx.ledger.steps import StepKind
from apx.spec.launch import LocalLaunch
from apx.spec.variables import Filler
from apx.system.clock import friendly, zone_named
from apx.system.output import clip

NOTICES_RECALLED = 3
_LONGEST_RECALLED = 2048


@dataclass(frozen=True)
class Briefing:
    desk: Desk
    instructions: str
    choices: list[Choice]


async def brief(run: Run) -> Briefing:
    supplies = supply.for_run(run.workspace, run.project)
    choices = servers.choose(servers.sources_of(run.workspace, run.project, supplies), run.spec.tools.servers)
    desk, instructions = await asyncio.to_thread(_read_prose, run, [each.skills for each in supplies if each.skills])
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


async def start_servers(run: Run, visit: Visit, choices: list[Choice]) -> tuple[list[Tool], list[str]]:
    """Their tools, and the names of the servers that had to be left out."""
    started = await asyncio.gather(*(_start(run, visit, choice) for choice in choices), return_exceptions=True)
    tools, left_out = [], []
    for choice, outcome in zip(choices, started, strict=True):
        name = choice.source.name
        trouble = f"server:{run.project.key}:{name}"
        if isinstance(outcome, list):
            tools += outcome
            conditions.clear(run.workspace.ledger, trouble)
        elif isinstance(outcome, WorkerLostError) or not isinstance(outcome, ApxError):
            raise outcome
        elif choice.required:
            raise ApxError(f"The server `{name}` could not be used. {outcome}")
        else:
            left_out.append(name)
            text = run.mask(
                f"The server `{name}` of {run.project.name} did not start, so agents go without it. {outcome}"
            )
            run.step(StepKind.NOTE, text)
            conditions.note(run.workspace.ledger, trouble, text, time.time())
    return tools, left_out


async def _start(run: Run, visit: Visit, choice: Choice) -> list[Tool]:
    fill = Filler(run.workspace.secrets, run.project.folder)
    launch = await asyncio.to_thread(servers.launch_of, choice.source, fill)
    run.mask = run.mask.plus(fill.private)
    if isinstance(launch, LocalLaunch):
        await run.guard_files()
    return await visit.connect(choice, launch, run.mask)


def _read_prose(run: Run, supplied_skills: list[Path]) -> tuple[Desk, str]:
    home, folder = run.workspace.home, run.project.folder
    agent = profiles.find(home, folder, run.spec.agent)
    # An agent that is borrowed from Home brings Home's skills with it.
    is_borrowed = agent.file and not agent.file.is_relative_to(folder / profiles.FOLDER)
    shelf = shelf_of(home, [folder, home.project] if is_borrowed else [folder], agent.skills, supplied_skills)
    now = datetime.fromtimestamp(time.time(), zone_named(run.spec.timezone or run.config.timezone))
    agents_md = read_instructions(home, folder / "AGENTS.md") or ""
    instructions = prompts.instructions(agent, agents_md, profiles.memory_of(home, folder, agent), shelf.skills, now)
    return Desk(run, agent, shelf), instructions
