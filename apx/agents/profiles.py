"""Agents: the files in `.apc/agents/`, and the one that is built in."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from apx.agents.files import read_instructions
from apx.errors import ApxError
from apx.spec.frontmatter import parse_front_matter
from apx.system.files import write_atomically
from apx.system.home import HOME_PROJECT, Home
from apx.system.text import did_you_mean

FOLDER = Path(".apc", "agents")
HOME_AGENT = HOME_PROJECT


@dataclass(frozen=True)
class Agent:
    """An agent's profile: its name, model, skills and instructions."""

    slug: str
    name: str
    description: str = ""
    model: str | None = None
    skills: tuple[str, ...] | None = None
    """The names of its skills, or None for all of them."""
    instructions: str = ""
    file: Path | None = None
    """The file that defines it, or None for the built-in agent."""


_BUILT_IN = Agent(HOME_AGENT, "Home", "The owner's assistant.")
_TEMPLATE = """\
---
name: {name}
description: Looks after this project's routine work.
model: inherit
# skills: pricing, refunds
---

Be brief and concrete. Lead with what needs the owner's attention.
"""


def agent_files(folder: Path) -> dict[str, Path]:
    """Return the files of the agents that a project defines, by slug."""
    files = sorted((folder / FOLDER).glob("[!.]*.[mM][dD]"))
    return {_slug(file.stem): file for file in files if file.is_file()}


def find(home: Home, folder: Path, slug: str | None) -> Agent:
    """Return the project's agent with this slug, or else Home's. Accents matter only to tell two apart."""
    slug = _slug(slug or HOME_AGENT)
    files = agent_files(home.project) | agent_files(folder)
    if slug in files:
        return load(home, files[slug])
    if slug == HOME_AGENT:
        return _BUILT_IN
    alike = [file for known, file in files.items() if _without_accents(known) == _without_accents(slug)]
    if len(alike) == 1:
        return load(home, alike[0])
    hint = did_you_mean(slug, [*files, HOME_AGENT]) or f" Create it with: apx agents add {slug}"
    raise ApxError(f"There is no agent named `{slug}`.{hint}")


def is_defined_in(folder: Path, slug: str | None) -> bool:
    """Say whether a project has its own agent with this slug, which no agent of Home's can take the place of."""
    return _slug(slug or HOME_AGENT) in agent_files(folder)


def list_agents(home: Home, folder: Path) -> list[Agent]:
    """Return the agents that a routine in this project can name."""
    files = agent_files(home.project) | agent_files(folder)
    agents = []
    for slug in sorted({HOME_AGENT, *files}):
        if slug in files:
            agents.append(load(home, files[slug]))
        else:
            agents.append(_BUILT_IN)
    return agents


def create(folder: Path, slug: str) -> Path:
    """Create an agent's file from a template, for the owner to fill in."""
    slug = _slug(slug)
    if not re.fullmatch(r"\w[\w-]{0,59}", slug):
        raise ApxError(f"`{slug}` cannot name an agent: use letters, digits, `-` and `_`.")
    existing = agent_files(folder).get(slug)
    if existing:
        raise ApxError(f"There is already an agent `{slug}`, in {existing}.")
    file = folder / FOLDER / f"{slug}.md"
    write_atomically(file, _TEMPLATE.format(name=slug.capitalize()).encode())
    return file


def load(home: Home, file: Path) -> Agent:
    document = parse_front_matter(read_instructions(home, file) or "")
    model = document.text("model")
    return Agent(
        slug=_slug(file.stem),
        name=document.text("name") or file.stem,
        description=document.text("description"),
        model=None if model.lower() in ("", "inherit") else model,
        skills=document.names("skills"),
        instructions=document.body,
        file=file,
    )


def read_memory(home: Home, folder: Path, agent: Agent) -> str:
    """Return the text of the agent's `memory.md`, which is in a folder beside the agent's file."""
    agent_folder = folder / FOLDER / agent.slug
    if agent.file:
        agent_folder = agent.file.with_suffix("")
    text = read_instructions(home, agent_folder / "memory.md") or ""
    return text.strip()


def _without_accents(slug: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFD", slug) if not unicodedata.combining(letter))


def _slug(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
