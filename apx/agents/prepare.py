"""Gathering what an agent starts a run with."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from apx.agents import profiles, prompt
from apx.agents.context import ToolContext
from apx.agents.files import read_instructions
from apx.agents.mcp import servers
from apx.agents.mcp.servers import ServerGrant
from apx.agents.proposals import with_asked_servers
from apx.agents.run import Run
from apx.agents.skills import load_skills
from apx.errors import ApxError
from apx.extensions import dependents
from apx.extensions.resources import ExtensionResources, for_run
from apx.ledger import answers, memory
from apx.system.clock import format_time
from apx.system.output import clip
from apx.system.threads import in_thread

MAX_RECALLED_NOTICES = 3
_MAX_RECALLED_NOTICE_SIZE = 2048


@dataclass(frozen=True)
class PreparedAgent:
    """What an agent starts a run with: its tool context, its instructions and its granted servers."""

    context: ToolContext
    instructions: str
    server_grants: list[ServerGrant]


async def prepare(run: Run) -> PreparedAgent:
    """Load the run's agent, skills and instructions, and select its MCP servers."""
    # This verifies each extension's files, and there may be thousands.
    resources = await run.workspace.in_thread(lambda workspace: for_run(workspace, run.project))
    needed = dependents.needed_by(run.workspace, run.project, run.spec)
    missing = dependents.describe_missing(run.workspace, run.project, needed)
    if missing:
        raise ApxError("\n".join(missing))
    definitions = servers.server_definitions(run.workspace, run.project, resources)
    grants = servers.resolve_grants(definitions, run.spec.tools.servers)
    grants = with_asked_servers(grants, definitions, run.spec.tools)
    grants = _require_servers_of([resource for resource in resources if resource.id in needed], grants)
    extension_skills = [resource.skills for resource in resources if resource.skills]
    context, instructions = await in_thread(lambda: _load_agent(run, extension_skills))
    return PreparedAgent(context, instructions, grants)


def memory_section(run: Run) -> str:
    """Return the part of the prompt that holds the routine's notes and its last notices.

    They are marked as untrusted, since outside data may have influenced what the agent wrote.
    """
    if not run.spec.memory:
        return ""
    ledger, zone = run.workspace.ledger, run.config.zone

    def recall(notices: list[tuple[float, str]]) -> str:
        return "\n\n".join(
            f"{format_time(made, zone)}: {clip(run.redact(text), _MAX_RECALLED_NOTICE_SIZE)}" for made, text in notices
        )

    told = memory.last_notices(ledger, run.routine.key, MAX_RECALLED_NOTICES)
    not_useful = answers.last_not_useful(ledger, run.routine.key, MAX_RECALLED_NOTICES)
    return prompt.join_paragraphs(
        prompt.data_section("Your notes from earlier runs:", memory.notes(ledger, run.routine.key)),
        prompt.data_section("What you last told the owner:", recall(told)),
        prompt.data_section("The owner marked these as not useful, so send nothing like them:", recall(not_useful)),
    )


def _require_servers_of(needed: list[ExtensionResources], grants: list[ServerGrant]) -> list[ServerGrant]:
    """Mark the servers of needed extensions as required, so that the run does not go on without one."""
    launches = [launch for resource in needed for launch in resource.servers.values()]
    return [replace(grant, required=True) if grant.definition.server in launches else grant for grant in grants]


def _load_agent(run: Run, extension_skills: list[Path]) -> tuple[ToolContext, str]:
    home, folder = run.workspace.home, run.project.folder
    agent = profiles.find(home, folder, run.spec.agent)
    skill_projects = [folder]
    if agent.file and not agent.file.is_relative_to(folder / profiles.FOLDER):
        # An agent that is defined in Home brings Home's skills with it.
        skill_projects.append(home.project)
    skill_set = load_skills(home, skill_projects, agent.skills, extension_skills)
    now = datetime.fromtimestamp(run.started, run.config.zone_for(run.spec.timezone))
    agents_md = read_instructions(home, folder / "AGENTS.md") or ""
    agent_memory = profiles.read_memory(home, folder, agent)
    instructions = prompt.build_instructions(agent, agents_md, agent_memory, skill_set.skills, now, run.config.language)
    return ToolContext(run, agent, skill_set), instructions
