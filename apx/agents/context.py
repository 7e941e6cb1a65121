"""The context that an agent's tools work with."""

from dataclasses import dataclass

from apx.agents.profiles import Agent
from apx.agents.run import Run
from apx.agents.skills import SkillSet
from apx.agents.worker.client import WorkerConnection


@dataclass
class ToolContext:
    """The state that the tools of one run share."""

    run: Run
    agent: Agent
    skill_set: SkillSet
    connection: WorkerConnection | None = None
    """The connection to the worker. It is None in a dry run, which uses no tool."""
    notes: str | None = None
    """The notes that the agent has asked to remember. They are saved only if the run succeeds."""
