"""Agents: the files in `.apc/agents/`, and the one that is built in."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from apx.agents.texts import read_instructions
from apx.errors import ApxError
from apx.spec.prose import parse_prose
from apx.system.files import write_atomically
from apx.system.home import HOME_PROJECT, Home
from apx.system.text import did_you_mean

FOLDER = Path(".apc", "agents")
HOME_AGENT = HOME_PROJECT


@dataclass(frozen=True)
class Agent:
    slug: str
    name: str
    description: str = ""
    model: str | None = None
    skills: tuple[str, ...] | None = None
    """None means all."""
    instructions: str = ""
    file: Path | None = None
    """None for the built-in one."""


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


def files_in(folder: Path) -> dict[str, Path]:
    """The agents that this project defines, by slug."""
    files = sorted((folder / FOLDER).glob("[!.]*.[mM][dD]"))
    return {_slug(file.stem): file for file in files if file.is_file()}


def find(home: Home, folder: Path, slug: str | None) -> Agent:
    """The project's agent, else Home's."""
    slug = _slug(slug or HOME_AGENT)
    files = files_in(home.project) | files_in(folder)
    if slug in files:
        return load(home, files[slug])
    if slug == HOME_AGENT:
        return _BUILT_IN
    hint = did_you_mean(slug, [*files, HOME_AGENT]) or f" Create it with: apx agents add {slug}"
    raise ApxError(f"There is no agent named `{slug}`.{hint}")


def available(home: Home, folder: Path) -> list[Agent]:
    """Those that a routine in this project can name."""
    files = files_in(home.project) | files_in(folder)
    return [load(home, files[slug]) if slug in files else _BUILT_IN for slug in sorted({HOME_AGENT, *files})]


def create(folder: Path, slug: str) -> Path:
    """A file for the owner to fill in."""
    if not re.fullmatch(r"\w[\w-]{0,59}", slug := _slug(slug)):
        raise ApxError(f"`{slug}` cannot name an agent: use letters, digits, `-` and `_`.")
    if existing := files_in(folder).get(slug):
        raise ApxError(f"There is already an agent `{slug}`, in {existing}.")
    file = folder / FOLDER / f"{slug}.md"
    write_atomically(file, _TEMPLATE.format(name=slug.capitalize()).encode())
    return file


def load(home: Home, file: Path) -> Agent:
    prose = parse_prose(read_instructions(home, file) or "")
    model = prose.text("model")
    return Agent(
        slug=_slug(file.stem),
        name=prose.text("name") or file.stem,
        description=prose.text("description"),
        model=None if model.lower() in ("", "inherit") else model,
        skills=prose.names("skills"),
        instructions=prose.body,
        file=file,
    )


def memory_of(home: Home, folder: Path, agent: Agent) -> str:
    """Its `memory.md`, from beside its file."""
    place = agent.file.with_suffix("") if agent.file else folder / FOLDER / agent.slug
    return (read_instructions(home, place / "memory.md") or "").strip()


def _slug(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
