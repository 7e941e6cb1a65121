"""A run in progress, as its agent sees it. `apx.runs.context` adds what the other stages need."""

import asyncio
import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from apx.errors import LedgerError
from apx.ledger import steps
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.ledger.steps import Step, StepKind
from apx.notices.proposals import Proposal
from apx.schedule.durations import format_duration
from apx.spec.config import Config
from apx.spec.routine import Routine
from apx.system.output import clip
from apx.system.process import CommandResult
from apx.system.secrets import Redactor
from apx.workspace import Workspace

MAX_STEP_BYTES = 256 * 1024


@dataclass(kw_only=True)
class Run(ABC):
    workspace: Workspace
    id: int
    """The run's id is 0 in a dry run, which records nothing."""
    tag: str
    """The tag in the environment of every process that the run starts, by which orphans are found."""
    project: Project
    routine: AppliedRoutine
    spec: Routine
    config: Config
    redact: Redactor
    """The run's own redactor, which learns the credentials of its models and servers as they are resolved."""
    started: float
    on_step: Callable[[Step], None] = field(default=lambda step: None)
    called_model: bool = False
    may_have_effects: bool = False
    """Whether it has got as far as work that must not be done twice unasked: an agent's tool, or any other action."""
    tokens: int = 0
    """The tokens that the run has used, over all its attempts."""
    proposals: list[Proposal] = field(default_factory=list)
    """The calls that its agent has proposed, which are recorded with the action's result."""
    deadline: float = math.inf
    """When the time for its action ends, on the monotonic clock."""
    awaited_model: tuple[str, float] | None = None
    """The model whose answer it is waiting for, and since when."""

    def time_limit(self, seconds: float | None) -> asyncio.Timeout:
        """Return a timeout for the action, and note its deadline, so that a fallback model can be left some time."""
        self.deadline = time.monotonic() + (seconds or math.inf)
        self.awaited_model = None
        return asyncio.timeout(seconds)

    def describe_timeout(self) -> str:
        """Say why the time ran out. The model is the cause if one request took most of it."""
        limit = format_duration(self.spec.timeout)
        if self.awaited_model:
            label, since = self.awaited_model
            if time.monotonic() - since > self.spec.timeout / 2:
                return (
                    f"The model `{label}` did not answer within the run's {limit}. Check its server and the network, "
                    "or give it a `fallback`. If it is only slow, raise the routine's `timeout`."
                )
        return f"It ran out of time: the limit is {limit}. Raise `timeout` if it needs more."

    def add_step(self, kind: StepKind, text: str, title: str = "") -> None:
        """Add a step to the transcript, with secrets redacted."""
        if kind is StepKind.CALL:
            self.may_have_effects = True
        step = Step(0, time.time(), kind, self.redact(title), clip(self.redact(text), MAX_STEP_BYTES))
        self.on_step(step)
        if self.id:
            # A full disk must not cost the work; the run's result is kept and retried.
            with contextlib.suppress(LedgerError), self.workspace.ledger.bookkeeping():
                steps.add_step(self.workspace.ledger, self.id, kind, step.title, step.text, step.at)

    @abstractmethod
    async def run_command(
        self, command: str, timeout: float, variables: Mapping[str, str] | None = None
    ) -> CommandResult:
        """Run one of the owner's commands for an agent's tool."""
