"""The context that an agent's tools work with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from apx.agents.client import Line
from apx.agents.profiles import Agent
from apx.agents.skills import Shelf
from apx.ledger.projects import Project
from apx.ledger.routines import Applied
from apx.ledger.steps import StepKind
from apx.spec.config import Config
from apx.spec.routine import Routine
from apx.system.commands import Finished
from apx.system.secrets import Mask
from apx.workspace import Workspace


class Run(Protocol):
    """The part of a run's context that an agent needs."""

    workspace: Workspace
    id: int
    mark: str
    project: Project
    routine: Applied
    spec: Routine
    config: Config
    mask: Mask
    called_model: bool

    def step(self, kind: StepKind, text: str, title: str = "") -> None: ...

    async def command(self, command: str, timeout: float, variables: Mapping[str, str] | None = None) -> Finished: ...

    async def guard_files(self) -> None: ...


@dataclass
class Desk:
    """The state that the tools of one run share."""

    run: Run
    agent: Agent
    shelf: Shelf
    line: Line | None = None
    """The connection to the worker. It is None in a dry run, which uses no tool."""
    notes: str | None = None
    """The notes that the agent has asked to remember. They are saved only if the run succeeds."""
