"""The context that an agent's tools work with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from apx.agents.profiles import Agent
from apx.agents.skills import SkillSet
from apx.agents.worker.client import WorkerConnection
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.ledger.steps import StepKind
from apx.notices.proposals import Proposal
from apx.spec.config import Config
from apx.spec.routine import Routine
from apx.system.process import CommandResult
from apx.system.secrets import Redactor
from apx.workspace import Workspace


class Run(Protocol):
    """The part of a run's context that an agent needs."""

    workspace: Workspace
    id: int
    tag: str
    project: Project
    routine: AppliedRoutine
    spec: Routine
    config: Config
    redact: Redactor
    started: float
    called_model: bool
    tokens: int
    proposals: list[Proposal]

    def add_step(self, kind: StepKind, text: str, title: str = "") -> None: ...

    async def run_command(
        self, command: str, timeout: float, variables: Mapping[str, str] | None = None
    ) -> CommandResult: ...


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
