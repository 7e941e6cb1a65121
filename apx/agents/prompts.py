"""Building a model's instructions and prompt. They are kept short, since each request pays for every word."""

import re
from collections.abc import Iterable
from datetime import datetime

from apx.agents import fence
from apx.agents.fence import fenced
from apx.agents.profiles import Agent
from apx.agents.skills import Skill
from apx.system.text import fill

_PRE_OUTPUT = re.compile(r"\{\{\s*pre_output\s*\}\}", re.IGNORECASE)
_UNATTENDED_RULES = (
    "You are running a routine, unattended: no one can answer questions. Your final answer is sent to the owner "
    "as a message, so keep it short. If there is nothing worth telling them, answer with just the word SKIP."
)


def instructions(agent: Agent, agents_md: str, memory: str, skills: Iterable[Skill], now: datetime) -> str:
    """Build the system instructions. The time comes last, so that a provider can cache everything before it."""
    catalogue = "\n".join(f"- {skill.name}: {skill.description}" for skill in skills)
    return paragraphs(
        f"You are {agent.name}. {agent.description}",
        agent.instructions,
        headed("# The project's AGENTS.md", agents_md),
        headed("# Your memory", memory),
        headed("# Skills\nWhen one fits the work, read it with load_skill first.", catalogue),
        f"# Rules\n{_UNATTENDED_RULES} {fence.RULE}\nIt is {now:%A %Y-%m-%d %H:%M} ({now.tzinfo}).",
    )


def filled(prompt: str, pre_output: str | None, last_success: str) -> str:
    """Fill in a prompt's placeholders. `pre_output` is None if there was no `pre`."""
    values = {"last_success": last_success or "never"}
    first, *rest = [fill(piece, values) for piece in _PRE_OUTPUT.split(prompt)]
    if not rest:
        return paragraphs(first, data("The output of the routine's command:", pre_output))
    # The output gets its own paragraph: small models get confused when a data tag is in the middle of a line.
    output = "" if pre_output is None else fenced(pre_output)
    parts = [first]
    for piece in rest:
        parts += [output, piece]
    return paragraphs(*parts)


def data(heading: str, text: str | None) -> str:
    """Return untrusted text under a heading, or an empty string if there is no text."""
    if not text:
        return ""
    return headed(heading, fenced(text))


def headed(heading: str, text: str) -> str:
    """Return text under a heading, or an empty string if the text is blank."""
    text = text.strip()
    if not text:
        return ""
    return f"{heading}\n{text}"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip())
