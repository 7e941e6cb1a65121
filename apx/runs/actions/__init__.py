"""The things that a routine can do: a module each."""

from importlib import import_module
from typing import Protocol, cast

from apx.runs.context import Run
from apx.runs.results import Pre, Result


class Action(Protocol):
    async def perform(self, run: Run, pre: Pre) -> Result:
        """An ApxError fails the run. The caller keeps the timeout, and may cancel or call again."""

    async def preview(self, run: Run, pre: Pre) -> dict[str, str]:
        """What `perform` would do, by heading, for a dry run. It records and sends nothing."""


def action_named(name: str) -> Action:
    """Loaded on first use: a machine with only shell routines never pays for the rest."""
    return cast(Action, import_module(f"{__name__}.{name}"))
