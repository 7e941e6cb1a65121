"""A run in progress, as its action sees it."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from apx.errors import ApxError, LedgerError
from apx.ledger import runs, steps
from apx.ledger.batching import Batcher
from apx.ledger.projects import Project
from apx.ledger.routines import Applied
from apx.ledger.runs import Origin
from apx.ledger.steps import Step, StepKind
from apx.spec.config import Config
from apx.spec.routine import Routine
from apx.system import scripts
from apx.system.clock import iso
from apx.system.commands import Finished, run_command
from apx.system.environment import allowed_environment
from apx.system.leftovers import MARK
from apx.system.output import clip
from apx.system.secrets import Mask
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.runs.hosts import Hosts

# Linux refuses a single variable of 128 KiB.
_MAX_VARIABLE_BYTES = 120 * 1024
_MAX_STEP_BYTES = 256 * 1024


def mark_of(owner: str, run_id: int) -> str:
    """Return the tag that identifies a run's child processes."""
    return f"{owner}/{run_id}"


@dataclass
class Run:
    """Everything that the stages of one run need."""

    workspace: Workspace
    batcher: Batcher
    hosts: "Hosts"
    id: int
    """The run's id is 0 in a dry run, which records nothing."""
    mark: str
    """The tag in the environment of every process that the run starts, by which orphans are found."""
    project: Project
    routine: Applied
    spec: Routine
    config: Config
    mask: Mask
    origin: Origin
    started: float
    slot: float | None = None
    body: bytes | None = None
    """The body of the webhook delivery that started the run."""
    show: Callable[[Step], None] = field(default=lambda step: None)
    inherited: Mapping[str, str] = field(default_factory=allowed_environment)
    called_model: bool = False
    is_guarded: bool = False

    @property
    def last_success(self) -> str:
        """When the routine last succeeded, in ISO format, or "" if it never has."""
        return self._iso(self.routine.last_success)

    def step(self, kind: StepKind, text: str, title: str = "") -> None:
        """Add a step to the transcript, with secrets redacted."""
        step = Step(0, time.time(), kind, self.mask(title), clip(self.mask(text), _MAX_STEP_BYTES))
        self.show(step)
        if self.id:
            # A full disk must not cost the work; the run's result is kept and retried.
            with contextlib.suppress(LedgerError):
                steps.add(self.workspace.ledger, self.id, kind, step.title, step.text, step.at)

    async def command(
        self, command: str, timeout: float, variables: Mapping[str, str] | None = None, stdin: bytes | None = None
    ) -> Finished:
        """Run one of the owner's commands, unless a script that it names has changed since it was applied."""
        folder = self.project.folder
        scripts.require_approved(folder, scripts.words_among(command, self.routine.words), self.routine.scripts)
        env = self._environment()
        for name, value in (variables or {}).items():
            env[name] = clip(value, _MAX_VARIABLE_BYTES)
        try:
            return await run_command(
                command, folder=folder, env=env, timeout=timeout, stdin=stdin, started=self._record_process
            )
        except OSError as error:
            raise ApxError(f"The command could not start in {folder}: {error.strerror}.") from error

    async def guard_files(self) -> None:
        """Hold changes to any project from now until the run ends. Call it before a local MCP server starts."""
        from apx.reconcile import guard

        if self.id:
            self.is_guarded = True
            # Cancelling must not leave a guard to be recorded after the run has looked for one.
            beginning = asyncio.ensure_future(self.workspace.aside(lambda workspace: guard.begin(workspace, self.id)))
            try:
                await asyncio.shield(beginning)
            finally:
                await asyncio.wait([beginning])

    def _environment(self) -> dict[str, str]:
        return {
            **self.inherited,
            **{name: self.workspace.secrets.resolve(value) for name, value in self.spec.env.items()},
            "APX_PROJECT": self.project.name,
            "APX_ROUTINE": self.routine.id,
            "APX_RUN": str(self.id),
            "APX_SLOT": self._iso(self.slot),
            "APX_LAST_SUCCESS": self.last_success,
            MARK: self.mark,
        }

    def _record_process(self, process: int) -> None:
        self.batcher.try_to_write(partial(runs.record_process, self.workspace.ledger, self.id, process, time.time()))

    def _iso(self, moment: float | None) -> str:
        return iso(moment, self.config.zone_for(self.spec.timezone)) or ""
