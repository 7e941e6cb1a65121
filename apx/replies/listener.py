"""The part of `apx serve` that listens to the channels with `replies: true`. Without one, it loads nothing more."""

import asyncio
from typing import TYPE_CHECKING, Any

from apx.errors import ApxError
from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from apx.notices.channels import hears_replies, receivers_for, with_secrets
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.replies.poller import Poller


class Listener:
    """Keeps one poller going for each account, and starts them afresh when the config or a secret changes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sections: dict[str, Any] | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._is_stopped = False

    async def step(self) -> float | None:
        sections = self._wanted_sections()
        if self._is_stopped or sections == self._sections:
            return None
        await self._cancel_pollers()
        self._tasks = [asyncio.create_task(poller.run()) for poller in await self._new_pollers(sections)]
        self._sections = sections
        return None

    async def catch_up(self) -> None:
        """Act on what the owner has sent since the last pass of `apx serve --once`."""
        pollers = await self._new_pollers(self._wanted_sections())
        await asyncio.gather(*(poller.catch_up() for poller in pollers))

    async def stop(self) -> None:
        """Stop for good. What the owner sends from now on waits at the service."""
        self._is_stopped = True
        await self._cancel_pollers()

    async def _new_pollers(self, sections: dict[str, Any]) -> "list[Poller]":
        """Make a poller for each account, and forget the trouble of channels that are no longer heard."""
        for condition in conditions.active(self._workspace.ledger, ConditionKind.REPLIES):
            if not any(condition.is_about(name) for name in sections):
                conditions.clear(self._workspace.ledger, ConditionKind.REPLIES, condition.key.partition(":")[2])
        if not sections:
            return []
        from apx.replies.poller import Poller

        return [Poller(self._workspace, receiver) for receiver in await asyncio.to_thread(receivers_for, sections)]

    async def _cancel_pollers(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._tasks = []

    def _wanted_sections(self) -> dict[str, Any]:
        sections = {}
        for name, section in self._workspace.config.channels.items():
            if hears_replies(section):
                try:
                    sections[name] = with_secrets(section, self._workspace.secrets)
                except ApxError:
                    # Its sends fail for want of the same secret, and say so.
                    continue
        return sections
