"""The actions that a routine can take, one module each."""

from importlib import import_module
from typing import Protocol, cast

from apx.runs.context import RunContext
from apx.runs.results import PreResult, Result
from apx.spec.routine import Routine


class Action(Protocol):
    async def perform(self, run: RunContext, pre: PreResult) -> Result:
        """Carry out the action. An ApxError fails the run. The caller enforces the timeout, and may cancel or retry."""

    async def preview(self, run: RunContext, pre: PreResult) -> dict[str, str]:
        """Return what `perform` would do, by heading, for a dry run. It records and sends nothing."""


class ModelAction(Action, Protocol):
    def prompt_for(self, spec: Routine) -> str:
        """Return the prompt that the action gives its agent, with its placeholders unfilled."""


def load_action(name: str) -> Action:
    """Import an action's module on first use, so that a machine with only shell routines never loads the rest."""
    return cast(Action, import_module(f"{__name__}.{name}"))
