"""A run in progress, as its action sees it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from apx.agents.run import Run
from apx.extensions.plugins.pool import PluginPool
from apx.ledger.batching import Batcher
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin
from apx.runs import commands
from apx.system.clock import iso
from apx.system.environment import allowed_environment
from apx.system.process import CommandResult, Rule
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.agents.loop import AgentLoop
    from apx.agents.worker.client import WorkerPool


class SharedProcesses:
    """The worker and the plugins, which runs share. Each is started when first needed."""

    def __init__(self, workspace: Workspace, *, resident: bool) -> None:
        """Only `apx serve` is resident, and keeps plugins running between runs."""
        self._workspace = workspace
        self.plugins = PluginPool(workspace, resident=resident)

    @cached_property
    def worker(self) -> "WorkerPool":
        from apx.agents.worker.client import WorkerPool

        return WorkerPool(self._workspace)

    async def close(self) -> None:
        if "worker" in self.__dict__:
            await self.worker.close()
        await self.plugins.close()


def run_tag(owner: str, run_id: int) -> str:
    """Return the tag that identifies a run's child processes."""
    return f"{owner}/{run_id}"


class Trial(Protocol):
    """What a try, a replay or a case changes in an agent's run."""

    context: str | None
    """The text that stands for the plugins' context and the agent's notes, or None to get them as usual."""

    def adapt(self, loop: "AgentLoop") -> None:
        """Put stand-ins in place of the loop's tools, before it starts."""


@dataclass(frozen=True)
class RunClaim:
    """A run that is recorded in the ledger as this process's to carry out."""

    run_id: int
    routine: AppliedRoutine
    project: Project
    origin: Origin
    slot: float | None = None
    body: bytes | None = None


@dataclass(kw_only=True)
class RunContext(Run):
    """Everything that the stages of one run need."""

    batcher: Batcher
    processes: "SharedProcesses"
    origin: Origin
    slot: float | None = None
    body: bytes | None = None
    """The webhook's body, or the output of the routine that it follows, that started the run."""
    inherited_env: Mapping[str, str] = field(default_factory=allowed_environment)
    is_fetching: bool = False
    """Whether it is reading a remote source, and so has no place yet among the commands or the agents."""
    take_place: Callable[["RunContext"], Awaitable[None]] | None = None
    trial: Trial | None = None

    @property
    def last_success(self) -> str:
        """When the routine last succeeded, in ISO format, or "" if it never has."""
        return self.format_time(self.routine.last_success)

    async def record(self, write: Callable[[], object]) -> None:
        """Make a write that stands however the run ends. A dry run makes none."""
        if self.id:
            await self.batcher.write(self.workspace.ledger.bookkeeping()(write), durable=False)

    async def wait_for_room(self) -> None:
        """Wait, after a fetch, until the limit on runs of this action allows one more."""
        if self.is_fetching and self.take_place:
            await self.take_place(self)

    async def run_command(
        self, command: str, timeout: float, variables: Mapping[str, str] | None = None
    ) -> CommandResult:
        return await commands.run_command(self, command, timeout, variables, rule=Rule.QUESTION)

    def format_time(self, moment: float | None) -> str:
        return iso(moment, self.config.zone_for(self.spec.timezone)) or ""
