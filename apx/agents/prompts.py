"""The words that a model is given. Every one of them is paid for on each request, so there are few."""

import re
from collections.abc import Iterable
from datetime import datetime

from apx.agents import fence
from apx.agents.fence import fenced
from apx.agents.profiles import Agent
from apx.agents.skills import Skill
from apx.system.text import fill

_PRE_OUTPUT = re.compile(r"\{\{\s*pre_output\s*\}\}", re.IGNORECASE)
_RULES = (
    "You are running a routine, unattended: no one can answer questions. Your final answer is sent to the owner "
    "as a message, so keep it short. If there is nothing worth telling them, answer with just the word SKIP."
)


def instructions(agent: Agent, agents_md: str, memory: str, skills: Iterable[Skill], now: datetime) -> str:
    """The time comes last, so that a provider can cache all that comes before it."""
    catalogue = "\n".join(f"- {skill.name}: {skill.description}" for skill in skills)
    return paragraphs(
        f"You are {agent.name}. {agent.description}",
        agent.instructions,
        headed("# The project's AGENTS.md", agents_md),
        headed("# Your memory", memory),
        headed("# Skills\nWhen one fits the work, read it with load_skill first.", catalogue),
        f"# Rules\n{_RULES} {fence.RULE}\nIt is {now:%A %Y-%m-%d %H:%M} ({now.tzinfo}).",
    )


def filled(prompt: str, pre_output: str | None, last_success: str) -> str:
    """`pre_output` is None if there was no `pre`."""
    first, *rest = (fill(piece, {"last_success": last_success or "never"}) for piece in _PRE_OUTPUT.split(prompt))
    if not rest:
        return paragraphs(first, data("The output of the routine's command:", pre_output))
    # A paragraph of its own: small models lose their way when a fence opens or closes in the middle of a line.
    output = "" if pre_output is None else fenced(pre_output)
    return paragraphs(first, *(paragraphs(output, piece) for piece in rest))


def data(heading: str, text: str | None) -> str:
    return headed(heading, fenced(text) if text else "")


def headed(heading: str, text: str) -> str:
    return f"{heading}\n{text.strip()}" if text.strip() else ""


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip())
